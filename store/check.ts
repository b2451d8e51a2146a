// Loading zod takes longer than opening a tape, so the store checks its few small objects with these.

export type Check<T> = (value: unknown) => value is T;

/** What a check lets through. */
export type Checked<Of> = Of extends Check<infer T> ? T : never;

type MayBeAbsent<T> = { [Name in keyof T]-?: undefined extends T[Name] ? Name : never }[keyof T];
/** A field that may be undefined is optional. */
type WithOptional<T> = Omit<T, MayBeAbsent<T>> & Partial<Pick<T, MayBeAbsent<T>>>;

export const isText: Check<string> = (value) => typeof value === 'string';
export const isFlag: Check<boolean> = (value) => typeof value === 'boolean';
export const isCount: Check<number> = (value): value is number => Number.isSafeInteger(value) && Number(value) >= 0;
export const isWhole: Check<number> = (value): value is number => Number.isSafeInteger(value);

export function oneOf<const T extends string | number>(...choices: T[]): Check<T> {
  return (value): value is T => choices.some((choice) => choice === value);
}

export function orNull<T>(check: Check<T>): Check<T | null> {
  return (value) => value === null || check(value);
}

export function listOf<T>(check: Check<T>): Check<T[]> {
  return (value) => Array.isArray(value) && value.every(check);
}

/** Allows further fields, so that a later release can add some without a new format. */
export function objectOf<T extends object>(fields: { [Name in keyof T]-?: Check<T[Name]> }): Check<WithOptional<T>> {
  const checks: [string, Check<unknown>][] = Object.entries(fields);
  return (value): value is WithOptional<T> =>
    typeof value === 'object' && value !== null && checks.every(([name, check]) => check(Reflect.get(value, name)));
}

export function orAbsent<Type>(check: Check<Type>): Check<Type | undefined> {
  return (value): value is Type | undefined => value === undefined || check(value);
}
