let closedPort: InstanceType<typeof MessageChannel>['port1'] | undefined;

/**
 * Frees a buffer's memory now, and leaves it and all its views empty. Nothing else may share that memory.
 * The garbage collector lets some 100 MB of spent buffers pile up first, and Node 20 has no `ArrayBuffer.transfer`.
 */
export function release({ buffer }: Buffer): void {
  // Small ones are cut from Node's shared pool.
  if (buffer.byteLength <= Buffer.poolSize || !(buffer instanceof ArrayBuffer)) return;
  if (!closedPort) {
    closedPort = new MessageChannel().port1;
    closedPort.close();
  }
  closedPort.postMessage(null, [buffer]);
}
