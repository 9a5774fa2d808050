import type { UndoOffer } from "../../api/client.ts";
import { ActionButton } from "../ui/action-button.tsx";
import { Dialog } from "../ui/dialog.tsx";
import { counted } from "../ui/wording.ts";

type Props = {
  offer: UndoOffer;
  undo: { isPending: boolean; mutate(withMigrations: boolean): void };
  onClose(): void;
};

/** For a run that changed the database too. */
export function UndoDialog({ offer: { migrations, whyKept }, undo, onClose }: Props) {
  const undoing = (withMigrations: boolean) => ({ ...undo, mutate: () => undo.mutate(withMigrations) });
  return (
    <Dialog title="Undo" onClose={onClose}>
      <p>
        This run also made {counted(migrations.length, "database change")}.{" "}
        {whyKept ??
          "The preview's database can go back too, to the rows that it had then. Live isn't touched."}
      </p>
      <div className="row wrap">
        {!whyKept && <ActionButton action={undoing(true)}>Undo the code and the database</ActionButton>}
        <ActionButton action={undoing(false)} className={whyKept ? "button primary" : "button"}>
          Undo the code only
        </ActionButton>
      </div>
    </Dialog>
  );
}
