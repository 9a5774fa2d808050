// Model-written. French: ten pages of records behind a sign-in, with a journey for each.
import { casesOf } from "./variants.ts";

const TABLES = [
  "clients",
  "devis",
  "factures",
  "produits",
  "taches",
  "notes",
  "contrats",
  "salles",
  "visites",
  "achats",
];

const tableSql = (name) => `
create table public.${name} (id uuid primary key default gen_random_uuid(), auteur uuid not null default auth.uid() references auth.users, nom text not null, montant numeric);
alter table public.${name} enable row level security;
create policy a_soi on public.${name} for all to authenticated using (auteur = auth.uid()) with check (auteur = auth.uid());`;

const page = (name) => `import { useEffect, useState } from "react";
import { Button } from "@/components/ui/button";
import { Input } from "@/components/ui/input";
import { supabase } from "@/lib/supabase";
export default function Page() {
  const [lignes, setLignes] = useState<{ id: string; nom: string; montant: number | null }[]>();
  const charger = () => supabase.from("${name}").select("id, nom, montant").then(({ data }) => setLignes(data ?? []));
  useEffect(() => void charger(), []);
  async function ajouter(f: FormData) {
    await supabase.from("${name}").insert({ nom: String(f.get("nom")), montant: f.get("montant") ? Number(f.get("montant")) : null });
    await charger();
  }
  return <main className="p-4"><h1>Vos ${name}</h1>
    <form action={ajouter} className="grid gap-2"><Input name="nom" aria-label="Nom" required /><Input name="montant" aria-label="Montant" type="number" /><Button type="submit">Ajouter</Button></form>
    {!lignes ? <p>Chargement…</p> : lignes.length === 0 ? <p>Rien pour l'instant.</p> : <ul>{lignes.map((l) => <li key={l.id}>{l.nom} {l.montant?.toFixed(2)}
      <Button onClick={() => supabase.from("${name}").delete().eq("id", l.id).then(charger)}>Supprimer</Button></li>)}</ul>}
  </main>;
}`;

const journey = (name) => ({
  name: `Les ${name} restent privés`,
  steps: [
    ...[
      { as: "anne" },
      { goto: `/${name}` },
      { fill: "Nom", with: "Premier" },
      { click: "Ajouter" },
      { see: "Premier" },
    ],
    ...[{ as: "bruno" }, { goto: `/${name}` }, { see: "Rien pour l'instant." }],
  ],
});

export const office = {
  sql: TABLES.map(tableSql).join("\n"),
  files: {
    "src/App.tsx": `import { useEffect, useState } from "react";
import { Link, Navigate, Route, Routes } from "react-router";
import { Connexion } from "@/components/Connexion";
import { supabase } from "@/lib/supabase";
${TABLES.map((name, index) => `import P${index} from "@/pages/${name}";`).join("\n")}
export default function App() {
  const [connecte, setConnecte] = useState<boolean>();
  useEffect(() => supabase.auth.onAuthStateChange((_, s) => setConnecte(!!s)).data.subscription.unsubscribe, []);
  if (connecte === undefined) return <p>Chargement…</p>;
  if (!connecte) return <Connexion />;
  return <><nav className="flex flex-wrap gap-3 p-4">${TABLES.map((name) => `<Link to="/${name}">${name}</Link>`).join("")}<button onClick={() => supabase.auth.signOut()}>Quitter</button></nav>
    <Routes><Route path="/" element={<Navigate to="/clients" />} />${TABLES.map((name, index) => `<Route path="/${name}" element={<P${index} />} />`).join("")}</Routes></>;
}`,
    "src/components/Connexion.tsx": `import { useState } from "react";
import { supabase } from "@/lib/supabase";
export function Connexion() {
  const [email, setEmail] = useState("");
  const [password, setPassword] = useState("");
  const [erreur, setErreur] = useState("");
  const montrer = ({ error }: { error: unknown }) => setErreur(error ? "Identifiants refusés." : "");
  return <div className="grid gap-2 p-4"><h1>Bureau</h1>
    <input placeholder="vous@exemple.fr" value={email} onChange={(e) => setEmail(e.target.value)} />
    <input placeholder="Mot de passe" type="password" value={password} onChange={(e) => setPassword(e.target.value)} />
    <button onClick={() => supabase.auth.signInWithPassword({ email, password }).then(montrer)}>Se connecter</button>
    <button onClick={() => supabase.auth.signUp({ email, password }).then(montrer)}>Créer un compte</button>
    <p role="alert">{erreur}</p></div>;
}`,
    ...Object.fromEntries(TABLES.map((name) => [`src/pages/${name}.tsx`, page(name)])),
    ...Object.fromEntries(TABLES.map((name) => [`journeys/${name}.json`, JSON.stringify(journey(name))])),
  },
};

export const cases = casesOf("office", office, {
  broken: {
    "the last page throws without an amount": [
      /achats\.tsx.*toFixed/,
      ["src/pages/achats.tsx", "montant?.toFixed", "montant!.toFixed"],
    ],
  },
});
