import { useQuery } from "@tanstack/react-query";
import { KeyRound, UserPlus } from "lucide-react";
import { useState } from "react";
import type { Member } from "../../api/client.ts";
import { api, useAction } from "../api.ts";
import { useProject } from "../project/project-context.ts";
import { isOwner } from "../project/roles.ts";
import { ActionButton } from "../ui/action-button.tsx";
import { CodeBlock } from "../ui/code-block.tsx";
import { Dialog } from "../ui/dialog.tsx";
import { Field, onSubmitFields } from "../ui/form.tsx";
import { Problem } from "../ui/states.tsx";

const ROLES = { editor: "Editor", viewer: "Viewer" };
const STATUSES = { invited: "Invited", expired: "The link has expired", joined: "" };

function RemoveDialog({ member, onClose }: { member: Member; onClose(): void }) {
  const { project } = useProject();
  const remove = useAction(() => api.people(project.id).remove(member.id).then(onClose));
  return (
    <Dialog title={`Remove ${member.name}?`} onClose={onClose}>
      <p>
        {member.status === "joined"
          ? "They are signed out at once, and a run of theirs is stopped. The preview gets a new address, since they know this one. Their commits stay."
          : "Their link stops working."}
      </p>
      <Problem error={remove.error} />
      <ActionButton action={remove} className="button danger start">
        Remove
      </ActionButton>
    </Dialog>
  );
}

function Invite() {
  const { project } = useProject();
  const invite = useAction(({ name = "", role }: Record<string, string | undefined>) =>
    api.people(project.id).invite({ name, role: role === "viewer" ? "viewer" : "editor" }),
  );
  return (
    <form key={invite.data?.id} className="stack" onSubmit={onSubmitFields(invite.mutate)}>
      <div className="row end wrap">
        <Field label="Their name" name="name" required maxLength={100} autoComplete="off" />
        <label className="field">
          Role
          <select name="role">
            <option value="editor">Editor: builds</option>
            <option value="viewer">Viewer: only looks</option>
          </select>
        </label>
        <button type="submit" className="button" disabled={invite.isPending}>
          <UserPlus aria-hidden /> Invite
        </button>
      </div>
      <Problem error={invite.error} />
      {invite.data?.signInUrl && (
        <>
          <CodeBlock label="Invitation link">{invite.data.signInUrl}</CodeBlock>
          <p className="muted small">
            Send it to {invite.data.name}. It works once, so don't try it yourself.
          </p>
        </>
      )}
    </form>
  );
}

function OwnKey() {
  const { project } = useProject();
  const key = useAction(() => api.people(project.id).newKey());
  return (
    <>
      <p className="muted small">
        Your key is the password for git, and signs you in on another device. A new one replaces the last.
      </p>
      {key.data && <CodeBlock label="Your key">{key.data}</CodeBlock>}
      <ActionButton action={key} className="button start" icon={KeyRound}>
        Make a key
      </ActionButton>
      <Problem error={key.error} />
    </>
  );
}

export function Members() {
  const { project } = useProject();
  const members = useQuery({
    queryKey: ["members", project.id],
    queryFn: () => api.people(project.id).members(),
  });
  const [leaving, setLeaving] = useState<Member>();
  return (
    <section className="stack">
      <h2>People</h2>
      <p className="muted small">
        Editors build, and use the preview's data. Only the owner publishes, sees live data and secrets,
        invites and deletes.
      </p>
      <ul className="plain stack tight" aria-label="Members">
        {members.data?.map((member) => (
          <li key={member.id} className="row">
            <span className="one-line">{member.name}</span>
            <span className="badge">{ROLES[member.role]}</span>
            <span className="grow muted small">{STATUSES[member.status]}</span>
            {isOwner(project) && (
              <button
                type="button"
                className="button quiet"
                aria-label={`Remove ${member.name}`}
                onClick={() => setLeaving(member)}
              >
                Remove
              </button>
            )}
          </li>
        ))}
      </ul>
      <Problem error={members.error} />
      {isOwner(project) ? <Invite /> : <OwnKey />}
      {leaving && <RemoveDialog member={leaving} onClose={() => setLeaving(undefined)} />}
    </section>
  );
}
