import { statfs } from 'node:fs/promises';
import { messageOf, SrTapeError } from '../../base/error.ts';

const FREE_BYTES_MIN = 1024 * 1024;

/** The error to throw for a failure in the cache. A full disk is no commit's fault, so `bisect` must not skip on it. */
export async function explainIfDiskFull(error: unknown, folder: string): Promise<unknown> {
  const message = messageOf(error);
  // Git often says only that it could not write a file.
  const room = await statfs(folder).catch(() => undefined);
  const hasNoRoom = room !== undefined && room.blocks > 0 && room.bavail * room.bsize < FREE_BYTES_MIN;
  const isFull = hasNoRoom || /ENOSPC|No space left/.test(message);
  if (!isFull && !/EDQUOT|EFBIG|quota exceeded|file too large/i.test(message)) return error;
  const cause = isFull ? 'the disk is full' : 'the disk is full, or a limit on its use is reached';
  return new SrTapeError(
    'unwritable',
    `Cannot write in ${folder}: ${cause}. Make room, or set XDG_CACHE_HOME to another folder.`,
  );
}
