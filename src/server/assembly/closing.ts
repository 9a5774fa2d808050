/** Registers a step of shutting down. They run in reverse order. */
export type OnClose = (step: () => unknown) => void;

/** Runs `open`, and gives its result with the function that undoes it. If it fails, what it had opened is closed. */
export async function closable<Opened extends object>(
  open: (onClose: OnClose) => Promise<Opened>,
): Promise<Opened & { close(): Promise<void> }> {
  const steps: (() => unknown)[] = [];
  const close = async () => {
    for (let step = steps.pop(); step; step = steps.pop()) {
      await Promise.resolve().then(step).catch(console.error);
    }
  };
  try {
    return { ...(await open((step) => steps.push(step))), close };
  } catch (error) {
    await close();
    throw error;
  }
}
