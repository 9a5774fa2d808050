import type { HandleClientError } from "@sveltejs/kit/hooks";

/** The error page would otherwise hide a defect from whatever listens for uncaught errors. */
export const handleError: HandleClientError = ({ kind, error }) => {
  if (kind === "unknown") {
    reportError(error);
  }
};
