import * as z from 'zod';
import { listOf, parsedText } from '../../config/yaml/fields.ts';
import { PathPattern } from '../../differ/path.ts';

const scalar = z.union([z.string(), z.number(), z.boolean(), z.null()], 'must be text, a number, true, false or null');

const condition = z.strictObject({
  path: parsedText((text) => new PathPattern(text)),
  equals: scalar.optional(),
  not: scalar.optional(),
  atLeast: z.number().optional(),
  atMost: z.number().optional(),
  contains: z.string().optional(),
  has: z.record(z.string(), scalar).optional(),
  absent: z.boolean().optional(),
});

const item = z.strictObject({
  check: z.string().min(1),
  room: z.string().optional(),
  atEnd: z.boolean().optional(),
  when: listOf(condition).optional(),
});

export const CHECKLIST_SCHEMA = z.strictObject({ title: z.string().default('Checklist'), items: z.array(item).min(1) });

export type Condition = z.output<typeof condition>;
export type ChecklistSpec = z.output<typeof CHECKLIST_SCHEMA>;
