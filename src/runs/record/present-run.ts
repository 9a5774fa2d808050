import { hasEnded } from "../../api/events.ts";
import type { Run } from "../../api/runs.ts";
import { type PreviewAddresses, stageVersion } from "../../preview/addresses.ts";
import type { RunRecord } from "./records.ts";

export function presentRun(record: RunRecord, addresses: PreviewAddresses): Run {
  const { id, projectId, previewName, status } = record;
  const { firstRole, isModelNamed: _isModelNamed, ...spec } = record.spec;
  const {
    base,
    checkpoints: _checkpoints,
    deaths: _deaths,
    answers: _answers,
    ...progress
  } = record.progress;
  const hasApp = status === "succeeded" && (progress.commit ?? base) !== null;
  return {
    id,
    projectId,
    status,
    ...spec,
    ...progress,
    role: progress.role ?? firstRole,
    previewUrl: hasApp ? addresses.url(previewName) : null,
    stageUrl: hasEnded(status) ? null : addresses.url(previewName, stageVersion(id)),
    createdAt: record.createdAt.toISOString(),
  };
}
