import type * as Interceptors from '@mswjs/interceptors/net';
import { codeOf, SrTapeError } from '../../base/error.ts';

// The interceptor needs this, and Node 20 lacks it.
if (!('withResolvers' in Promise)) {
  const withResolvers = (): object => {
    const parts: Record<string, unknown> = {};
    parts.promise = new Promise((resolve, reject) => Object.assign(parts, { resolve, reject }));
    return parts;
  };
  Object.defineProperty(Promise, 'withResolvers', { value: withResolvers, writable: true, configurable: true });
}

// It is an optional peer dependency, which the golden matcher does without.
const loaded = await import('@mswjs/interceptors/net').catch((error: unknown) => {
  if (codeOf(error) === 'ERR_MODULE_NOT_FOUND') return undefined;
  throw error;
});

export type SocketInterceptor = Interceptors.SocketInterceptor;

export function newInterceptor(): SocketInterceptor {
  if (loaded) return new loaded.SocketInterceptor();
  throw new SrTapeError(
    'missing-peer',
    'Intercepting needs one more package: npm install --save-dev @mswjs/interceptors@0.45',
  );
}
