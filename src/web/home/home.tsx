import { Play, Upload } from "lucide-react";
import { useState } from "react";
import { useNavigate } from "react-router";
import type { Run } from "../../api/client.ts";
import { api, useAction } from "../api.ts";
import { Composer } from "../chat/composer.tsx";
import { useService } from "../service-context.ts";
import { ActionButton } from "../ui/action-button.tsx";
import { Problem } from "../ui/states.tsx";
import { TopBar } from "../ui/top-bar.tsx";
import { useStored } from "../ui/use-stored.ts";
import { ImportDialog } from "./import-dialog.tsx";
import { ProjectGrid } from "./project-grid.tsx";

const EXAMPLES = {
  "Habit tracker": "A habit tracker with sign-in, a weekly grid and streaks",
  "Team kanban":
    "A kanban board for small teams, where an owner invites members and only members see the cards",
  "Bakery site":
    "A warm one-page site for a neighbourhood bakery, with a menu, opening hours and an order form",
  "Expense splitter": "An expense splitter for trips that works out who owes whom",
};

export function Home() {
  const { model, templates } = useService();
  const navigate = useNavigate();
  const [text, setText] = useStored("prompt:new");
  const [template, setTemplate] = useState("vite-react");
  const [isImporting, setImporting] = useState(false);
  const open = (run: Run) => navigate(`/projects/${run.projectId}`);
  const demo = useAction(() => api.demo().then(open));

  return (
    <div className="glow">
      <TopBar />
      <main className="home">
        <section className="hero">
          <h1>What shall we build?</h1>
          <p className="muted">Describe an app. It is checked in a real browser before it is committed.</p>
          <Composer
            text={text}
            onText={setText}
            placeholder="A reading list with sign-in, ratings and notes…"
            send={(request) => api.scaffold({ ...request, template, reviewMigrations: true }).then(open)}
          >
            <select
              aria-label="Template"
              value={template}
              onChange={(event) => setTemplate(event.target.value)}
            >
              {templates.map(({ name, title }) => (
                <option key={name} value={name}>
                  {title}
                </option>
              ))}
            </select>
          </Composer>
          <div className="row wrap examples">
            {Object.entries(EXAMPLES).map(([label, prompt]) => (
              <button key={label} type="button" className="button round" onClick={() => setText(prompt)}>
                {label}
              </button>
            ))}
          </div>
          {!model && (
            <div className="card demo row wrap">
              <p className="grow small">
                <strong>No model key is set.</strong> Set <code>ANTHROPIC_API_KEY</code> to build from a
                prompt, or watch a model-written recording go through the real tools and gates.
              </p>
              <ActionButton action={demo}>
                <Play aria-hidden /> Replay the demo
              </ActionButton>
              <Problem error={demo.error} />
            </div>
          )}
        </section>
        <section className="stack" aria-label="Projects">
          <div className="row">
            <h2 className="grow">Projects</h2>
            <button type="button" className="button" onClick={() => setImporting(true)}>
              <Upload aria-hidden /> Import
            </button>
          </div>
          <ProjectGrid />
        </section>
      </main>
      {isImporting && <ImportDialog onClose={() => setImporting(false)} />}
    </div>
  );
}
