import type { Deploy } from "../../api/client.ts";
import { counted } from "../ui/wording.ts";

export function LinkPreview({
  projectId,
  deploy: { id, sharing },
  url,
}: {
  projectId: string;
  deploy: Deploy;
  url: string;
}) {
  if (!sharing) {
    return null;
  }
  const { title, description, picture, pages } = sharing;
  return (
    <section className="stack tight">
      <h3>How a shared link looks</h3>
      <div className="card link-preview">
        {picture && picture !== "elsewhere" && (
          <img src={`/v1/projects/${projectId}/deploys/${id}/picture`} alt="" />
        )}
        <div>
          <p className="muted small one-line">{new URL(url).host}</p>
          <strong>{title}</strong>
          <p className="muted small clamped">{description}</p>
        </div>
      </div>
      <p className="muted small">
        Search engines can read {counted(pages.length, "page")}. To change these words, ask in the chat.
      </p>
    </section>
  );
}
