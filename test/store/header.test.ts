import { expect, it } from 'vitest';
import { newHeader } from '../../store/header.ts';

it('gives tapes that begin together distinct times, in order', () => {
  const times = Array.from({ length: 50 }, () => newHeader({}).createdAt);
  expect(times).toEqual([...new Set(times)].sort());
});
