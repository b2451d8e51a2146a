import * as z from 'zod';
import { messageOf } from '../../base/error.ts';

/** Text that `parse` accepts. What it throws becomes the message. */
export function parsedText<Result>(parse: (text: string) => Result) {
  return z.union([z.string(), z.number()], 'must be text').transform((value, context) => {
    try {
      return parse(String(value));
    } catch (error) {
      context.addIssue({ code: 'custom', message: `is wrong: ${messageOf(error).replace(/\.$/, '')}` });
      return z.NEVER;
    }
  });
}

/** One item can stand without its list. */
export function listOf<Item extends z.ZodType>(item: Item) {
  return z.preprocess((value) => (Array.isArray(value) ? value : [value]), z.array(item));
}
