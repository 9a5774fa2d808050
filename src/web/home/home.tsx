import { Cpu, Upload } from "lucide-react";
import { useState } from "react";
import { useNavigate } from "react-router";
import type { Preferences, Run } from "../../api/client.ts";
import { api } from "../api.ts";
import { Composer, type Message } from "../chat/composer.tsx";
import { ImportDialog } from "../import/import-dialog.tsx";
import { ModelButton } from "../model/model-dialog.tsx";
import { usableChoices } from "../project/use-choices.ts";
import { useService } from "../service-context.ts";
import { readStored, store, useStored } from "../ui/stored.ts";
import { TopBar } from "../ui/top-bar.tsx";
import { FirstRun, MissingParts } from "./first-run.tsx";
import { ProjectGrid } from "./project-grid.tsx";

const PROMPT_KEY = "new:prompt";

const EXAMPLES = {
  "Habit tracker": "A habit tracker with sign-in, a weekly grid and streaks",
  "Team kanban":
    "A kanban board for small teams, where an owner invites members and only members see the cards",
  "Bakery site":
    "A warm one-page site for a neighbourhood bakery, with a menu, opening hours and an order form",
  "Expense splitter": "An expense splitter for trips that works out who owes whom",
};

/** It takes the place of another example, and goes below anything that the user wrote. */
function addExample(example: string): void {
  const paragraphs = (readStored<string>(PROMPT_KEY) ?? "").split("\n\n");
  const own = paragraphs.filter((text) => text.trim() && !Object.values(EXAMPLES).includes(text));
  store(PROMPT_KEY, [...own, example].join("\n\n"));
}

export function Home() {
  const service = useService();
  const { model, templates } = service;
  const navigate = useNavigate();
  const [chosen = {}, setChosen] = useStored<Preferences>("new:choices");
  const choices = usableChoices(chosen, service);
  const [chosenTemplate, setTemplate] = useStored<string>("new:template");
  const template = templates.find(({ name }) => name === chosenTemplate)?.name ?? "vite-react";
  const [isImporting, setImporting] = useState(false);
  const open = (run: Run) => navigate(`/projects/${run.projectId}`);

  async function scaffold(message: Message) {
    const run = await api.scaffold({ ...choices, ...message, template, reviewMigrations: true });
    // If this is lost, the project takes the same choices from its run.
    await api.changeProject(run.projectId, { preferences: choices }).catch(() => {});
    setTemplate(undefined);
    await open(run);
  }

  return (
    <div className="glow">
      <TopBar>
        {model && (
          <ModelButton className="button quiet">
            <Cpu role="img" aria-label="Model" /> <span className="roomy-only">{model}</span>
          </ModelButton>
        )}
      </TopBar>
      <main className="home">
        <section className="hero" hidden={service.you === "member"}>
          <h1>What shall we build?</h1>
          <p className="muted">Describe an app. It is tried in a real browser before you get it.</p>
          <MissingParts />
          {!model && <FirstRun open={open} />}
          <Composer
            storageKey={PROMPT_KEY}
            placeholder="A reading list with sign-in, ratings and notes…"
            choices={choices}
            onChoices={setChosen}
            send={scaffold}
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
              <button key={label} type="button" className="button round" onClick={() => addExample(prompt)}>
                {label}
              </button>
            ))}
          </div>
        </section>
        <section className="stack" aria-label="Projects">
          <div className="row">
            <h2 className="grow">Projects</h2>
            <button
              type="button"
              className="button"
              hidden={service.you === "member"}
              onClick={() => setImporting(true)}
            >
              <Upload aria-hidden /> Import
            </button>
          </div>
          <ProjectGrid />
        </section>
      </main>
      {isImporting && <ImportDialog choices={choices} onClose={() => setImporting(false)} />}
    </div>
  );
}
