/** Shared with the recorder. In `mark`, a click names text that must be there, and does nothing else. */
export type Recording = { mode: "off" | "use" | "mark"; post(message: object): void; onChange?(): void };

/** Runs in a previewed page, from its source text. It fetches the recorder once the studio asks for a recording. */
export function journeyBridge(origins: string[], recorderUrl: string): void {
  let recording: Recording | undefined;

  addEventListener("message", ({ source, origin, data }) => {
    if (
      source !== window.parent ||
      !origins.includes(origin) ||
      data?.source !== "stagewright" ||
      data.type !== "record"
    ) {
      return;
    }
    if (!recording) {
      recording = {
        mode: "off",
        post: (message) => window.parent.postMessage({ source: "stagewright", ...message }, origin),
      };
      Object.assign(window, { __stagewrightRecording: recording });
      const script = Object.assign(document.createElement("script"), { src: recorderUrl });
      document.head.append(script);
      // It runs all the same, and a framework that hydrates the document expects only its own markup.
      script.remove();
    }
    recording.mode = data.mode;
    recording.onChange?.();
  });
}
