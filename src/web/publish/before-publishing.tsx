import { type UseQueryResult, useQuery } from "@tanstack/react-query";
import { Check, TriangleAlert } from "lucide-react";
import type { ProjectInfo } from "../../api/client.ts";
import { preventsVerified } from "../../api/gaps.ts";
import { api } from "../api.ts";
import { openingsInWords } from "../database/openings.ts";
import { useProject } from "../project/project-context.ts";
import { Spinner } from "../ui/states.tsx";
import { counted, errorInWords, firstLine } from "../ui/wording.ts";

const MAX_LISTED = 8;

type Remark = { text: string; url?: string };

const remarks = (texts: string[]): Remark[] => [...new Set(texts)].map((text) => ({ text }));

async function openToThePublic({ id }: ProjectInfo): Promise<Remark[]> {
  const { openings, findings } = await api.database(id);
  const leaks = findings.filter(({ severity }) => severity === "error").map(({ message }) => message);
  return remarks([...leaks, ...openingsInWords(openings)]);
}

/** The gates check a whole tree, so only the latest change matters. */
async function notVerified({ id, head }: ProjectInfo): Promise<Remark[]> {
  const [latest] = await api.commits(id, { ref: head ?? undefined, limit: 1 });
  const gaps = latest?.verification?.gaps.filter(preventsVerified);
  return remarks(
    gaps?.map(({ message }) => message) ?? [
      `The app wasn't tried after its latest change: ${firstLine(latest?.message ?? "")}.`,
    ],
  );
}

async function knownAdvisories({ id }: ProjectInfo): Promise<Remark[]> {
  const { advisories, notChecked } = await api.advisories(id);
  if (notChecked) {
    throw new Error(notChecked);
  }
  return advisories.map(({ package: name, severity, title, url }) => ({
    text: `${name} (${severity}): ${title}`,
    url: url.startsWith("https://") ? url : undefined,
  }));
}

type TopicProps = { title: string; whenNone: string; query: UseQueryResult<Remark[]> };

function Topic({ title, whenNone, query: { data, error } }: TopicProps) {
  const isClear = data?.length === 0;
  return (
    <li className="aside">
      {!data && !error ? (
        <Spinner />
      ) : isClear ? (
        <Check className="good-text" aria-hidden />
      ) : (
        <TriangleAlert className="warn-text" aria-hidden />
      )}
      <div className="grow">
        <strong>{isClear ? whenNone : title}</strong>
        {error && <p className="muted">Not checked. {errorInWords(error)}</p>}
        {data?.slice(0, MAX_LISTED).map(({ text, url }) => (
          <p key={text + url} className="muted">
            {url ? (
              <a href={url} target="_blank" rel="noopener noreferrer">
                {text}
              </a>
            ) : (
              text
            )}
          </p>
        ))}
        {data && data.length > MAX_LISTED && (
          <p className="muted">And {counted(data.length - MAX_LISTED, "other")}.</p>
        )}
      </div>
    </li>
  );
}

function useRemarks(name: string, find: (project: ProjectInfo) => Promise<Remark[]>) {
  const { project } = useProject();
  return useQuery({
    queryKey: ["before publishing", name, project.id, project.head],
    queryFn: () => find(project),
    staleTime: "static",
    gcTime: 0,
    retry: false,
  });
}

export function BeforePublishing() {
  return (
    <section className="stack">
      <h3>Before you publish</h3>
      <ul className="plain stack" aria-label="Before you publish">
        <Topic
          title="Open to the public"
          whenNone="No data is open to the public"
          query={useRemarks("open", openToThePublic)}
        />
        <Topic title="Not verified" whenNone="Every check passed" query={useRemarks("checks", notVerified)} />
        <Topic
          title="Packages with known advisories"
          whenNone="No package has a known advisory"
          query={useRemarks("advisories", knownAdvisories)}
        />
      </ul>
    </section>
  );
}
