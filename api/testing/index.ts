/// <reference types="node" preserve="true" />
// All that `import … from 'sr-tape/testing'` gives.
export type { Served } from '../../workshop/serve/serve.ts';
export {
  type Connection,
  fromTape,
  type Handler,
  type PassthroughOptions,
  passthrough,
  respond,
  type TapeOptions,
} from './handlers.ts';
export { type GoldenMatchers, goldenMatchers } from './matchers.ts';
export { type ListenOptions, type MockServer, setupServer } from './server.ts';
