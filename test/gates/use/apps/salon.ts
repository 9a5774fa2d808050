// Model-written. German: a public list, booking through a function, an upload, polling and an admin page.
import { casesOf } from "./variants.ts";

const sql = `
create table public.leistungen (id bigint generated always as identity primary key, name text not null, preis numeric not null);
alter table public.leistungen enable row level security;
create policy lesen on public.leistungen for select to anon, authenticated using (true);
create table public.profile (id uuid primary key references auth.users, name text not null, telefon text, alter_jahre int, bild text, ist_admin boolean not null default false);
alter table public.profile enable row level security;
create policy lesen on public.profile for select to authenticated using (id = auth.uid());
create policy aendern on public.profile for update to authenticated using (id = auth.uid());
create function public.neues_profil() returns trigger language plpgsql security definer as $$
begin insert into public.profile (id, name) values (new.id, coalesce(new.raw_user_meta_data ->> 'name', '')); return new; end $$;
create trigger neues_profil after insert on auth.users for each row execute function public.neues_profil();
create table public.termine (
  id uuid primary key default gen_random_uuid(),
  kunde uuid not null default auth.uid() references auth.users,
  leistung bigint not null references public.leistungen,
  beginn timestamptz not null,
  notiz text,
  status text not null default 'offen' check (status in ('offen', 'storniert'))
);
alter table public.termine enable row level security;
create policy lesen on public.termine for select to authenticated using (kunde = auth.uid());
create policy aendern on public.termine for update to authenticated using (kunde = auth.uid());
create policy loeschen on public.termine for delete to authenticated using (kunde = auth.uid());
create function public.buchen(p_leistung bigint, p_beginn timestamptz, p_notiz text) returns uuid language plpgsql security definer as $$
declare neu uuid;
begin
  if exists (select from public.termine where beginn = p_beginn) then raise exception 'Dieser Termin ist schon vergeben'; end if;
  insert into public.termine (leistung, beginn, notiz) values (p_leistung, p_beginn, p_notiz) returning id into neu;
  return neu;
end $$;
create function public.umsatz() returns numeric language plpgsql security definer as $$
begin
  if not exists (select from public.profile where id = auth.uid() and ist_admin) then raise exception 'Nur für das Team' using errcode = '42501'; end if;
  return 0;
end $$;
insert into storage.buckets (id, name, public) values ('bilder', 'bilder', true);
create policy hochladen on storage.objects for insert to authenticated with check (bucket_id = 'bilder' and (storage.foldername(name))[1] = auth.uid()::text);
`;

const APP = "src/App.tsx";
const ANMELDEN = "src/pages/Anmelden.tsx";
const BUCHEN = "src/pages/Buchen.tsx";
const TERMINE = "src/pages/Termine.tsx";
const PROFIL = "src/pages/Profil.tsx";

const files = {
  "supabase/seed.sql":
    "insert into public.leistungen (name, preis) values ('Schneiden', 39), ('Färben', 79);",
  [APP]: `import type { User } from "@supabase/supabase-js";
import { useEffect, useState } from "react";
import { Link, Navigate, Outlet, Route, Routes } from "react-router";
import { supabase } from "@/lib/supabase";
import { Anmelden } from "@/pages/Anmelden";
import { Buchen } from "@/pages/Buchen";
import { Profil } from "@/pages/Profil";
import { Start, Verwaltung } from "@/pages/Start";
import { Termine } from "@/pages/Termine";
export default function App() {
  const [user, setUser] = useState<User | null>();
  const [offen, setOffen] = useState(false);
  useEffect(() => supabase.auth.onAuthStateChange((_, session) => setUser(session?.user ?? null)).data.subscription.unsubscribe, []);
  if (user === undefined) return <div className="size-8 animate-spin rounded-full border-2" />;
  return <>
    <header className="flex flex-wrap gap-3 p-4">
      <Link to="/">Salon Löwenzahn</Link>
      {user ? <button aria-haspopup="menu" aria-expanded={offen} onClick={() => setOffen(!offen)}>Konto</button> : <Link to="/anmelden">Anmelden</Link>}
      {user && offen && <div role="menu" className="grid" onClick={() => setOffen(false)}>
        <Link role="menuitem" to="/termine">Meine Termine</Link>
        <Link role="menuitem" to="/profil">Profil</Link>
        <button role="menuitem" onClick={() => supabase.auth.signOut()}>Abmelden</button>
      </div>}
    </header>
    <main className="p-4"><Routes>
      <Route path="/" element={<Start />} />
      <Route path="/anmelden" element={user ? <Navigate to="/termine" /> : <Anmelden />} />
      <Route element={user ? <Outlet /> : <Navigate to="/anmelden" />}>
        <Route path="/buchen/:id" element={<Buchen />} />
        <Route path="/termine" element={<Termine />} />
        <Route path="/profil" element={user && <Profil id={user.id} />} />
        <Route path="/verwaltung" element={<Verwaltung />} />
      </Route>
    </Routes></main>
  </>;
}`,
  "src/pages/Start.tsx": `import { useEffect, useState } from "react";
import { Link } from "react-router";
import { supabase } from "@/lib/supabase";
export function Start() {
  const [liste, setListe] = useState<{ id: number; name: string; preis: number }[]>([]);
  useEffect(() => void supabase.from("leistungen").select().then(({ data }) => setListe(data ?? [])), []);
  return <><h1>Unsere Leistungen</h1><ul>{liste.map((l) => <li key={l.id}>{l.name}, {l.preis} € <Link to={"/buchen/" + l.id}>Buchen</Link></li>)}</ul></>;
}
export function Verwaltung() {
  const [text, setText] = useState("Wird geladen…");
  useEffect(() => void supabase.rpc("umsatz").then(({ data, error }) => setText(error ? "Kein Zugriff." : data + " €")), []);
  return <><h1>Verwaltung</h1><p>{text}</p></>;
}`,
  [ANMELDEN]: `import { type FormEvent, useState } from "react";
import { Button } from "@/components/ui/button";
import { Tabs, TabsContent, TabsList, TabsTrigger } from "@/components/ui/tabs";
import { supabase } from "@/lib/supabase";
export function Anmelden() {
  const [fehler, setFehler] = useState("");
  const senden = (neu: boolean) => async (event: FormEvent<HTMLFormElement>) => {
    event.preventDefault();
    const { email, password, nochmal, name } = Object.fromEntries(new FormData(event.currentTarget)) as Record<string, string>;
    if (neu && password !== nochmal) return setFehler("Die Passwörter sind verschieden.");
    const konto = { email: email!, password: password! };
    const { error } = await (neu ? supabase.auth.signUp({ ...konto, options: { data: { name } } }) : supabase.auth.signInWithPassword(konto));
    setFehler(error ? "Das hat nicht geklappt." : "");
  };
  const felder = <><label>E-Mail <input name="email" type="email" required /></label><label>Passwort <input name="password" type="password" required /></label></>;
  return <Tabs defaultValue="alt">
    <TabsList><TabsTrigger value="alt">Anmelden</TabsTrigger><TabsTrigger value="neu">Registrieren</TabsTrigger></TabsList>
    <TabsContent value="alt"><form className="grid" onSubmit={senden(false)}>{felder}<Button type="submit">Anmelden</Button></form></TabsContent>
    <TabsContent value="neu"><form className="grid" onSubmit={senden(true)}>
      <label>Name <input name="name" required /></label>{felder}
      <label>Passwort wiederholen <input name="nochmal" type="password" required /></label>
      <label><input type="checkbox" required /> Ich akzeptiere die AGB</label>
      <Button type="submit">Konto anlegen</Button>
    </form></TabsContent>
    {fehler && <p role="alert">{fehler}</p>}
  </Tabs>;
}`,
  [BUCHEN]: `import { useState } from "react";
import { useNavigate, useParams } from "react-router";
import { supabase } from "@/lib/supabase";
export function Buchen() {
  const { id } = useParams();
  const navigate = useNavigate();
  const [tag, setTag] = useState("");
  const [zeit, setZeit] = useState("");
  const [notiz, setNotiz] = useState("");
  const [fehler, setFehler] = useState("");
  async function buchen() {
    const { error } = await supabase.rpc("buchen", { p_leistung: Number(id), p_beginn: tag + "T" + zeit, p_notiz: notiz || null });
    if (error) setFehler(error.message); else navigate("/termine");
  }
  return <section className="grid gap-2"><h1>Termin wählen</h1>
    <label>Tag <input type="date" value={tag} onChange={(e) => setTag(e.target.value)} /></label>
    {tag && <div className="flex flex-wrap gap-2">{["09:00", "10:30", "14:00", "16:30"].map((z) => <button key={z} aria-pressed={z === zeit} onClick={() => setZeit(z)}>{z} Uhr</button>)}</div>}
    <label>Notiz <textarea value={notiz} onChange={(e) => setNotiz(e.target.value)} /></label>
    <button disabled={!tag || !zeit} onClick={buchen}>Verbindlich buchen</button>
    {fehler && <p role="alert">{fehler}</p>}
  </section>;
}`,
  [TERMINE]: `import { useEffect, useState } from "react";
import { Dialog } from "@/components/ui/dialog";
import { supabase } from "@/lib/supabase";
export function Termine() {
  const [termine, setTermine] = useState<any[]>();
  const [frage, setFrage] = useState<string>();
  const laden = () => supabase.from("termine").select("id, beginn, notiz, status, leistungen(name)").then(({ data }) => setTermine(data ?? []));
  useEffect(() => { void laden(); const uhr = setInterval(laden, 1000); return () => clearInterval(uhr); }, []);
  if (!termine) return <p>Wird geladen…</p>;
  return <><h1>Meine Termine</h1>
    {termine.length === 0 && <p>Noch keine Termine.</p>}
    <ul>{termine.map((t) => <li key={t.id}>{t.leistungen.name} am {new Date(t.beginn).toLocaleString("de")} {t.notiz?.trim()}
      {t.status === "offen" ? <button onClick={() => setFrage(t.id)}>Stornieren</button> : <button onClick={() => supabase.from("termine").delete().eq("id", t.id).then(laden)}>Entfernen</button>}
    </li>)}</ul>
    <Dialog open={!!frage} onOpenChange={() => setFrage(undefined)} title="Wirklich stornieren?">
      <button onClick={async () => { await supabase.from("termine").update({ status: "storniert" }).eq("id", frage); setFrage(undefined); await laden(); }}>Ja, absagen</button>
    </Dialog>
  </>;
}`,
  [PROFIL]: `import { type FormEvent, useEffect, useState } from "react";
import { supabase } from "@/lib/supabase";
export function Profil({ id }: { id: string }) {
  const [profil, setProfil] = useState<any>();
  const [meldung, setMeldung] = useState("");
  useEffect(() => void supabase.from("profile").select().eq("id", id).single().then(({ data }) => setProfil(data)), [id]);
  async function speichern(event: FormEvent<HTMLFormElement>) {
    event.preventDefault();
    const { name, telefon, alter } = Object.fromEntries(new FormData(event.currentTarget));
    const { error } = await supabase.from("profile").update({ name, telefon, alter_jahre: alter || null }).eq("id", id);
    setMeldung(error ? "Fehler beim Speichern." : "Gespeichert.");
  }
  async function hochladen(datei?: File) {
    if (!datei) return;
    const { error } = await supabase.storage.from("bilder").upload(id + "/" + crypto.randomUUID(), datei);
    setMeldung(error ? "Fehler beim Hochladen." : "Hochgeladen.");
  }
  if (!profil) return <div className="h-20 w-60 animate-pulse bg-muted" />;
  return <><h1>Profil</h1>
    <label className="cursor-pointer">Bild ändern <input type="file" accept="image/*" className="hidden" onChange={(e) => hochladen(e.target.files?.[0])} /></label>
    <form className="grid" onSubmit={speichern}>
      <label>Name <input name="name" defaultValue={profil.name} required /></label>
      <label>Telefon <input name="telefon" type="tel" /></label>
      <label>Alter <input name="alter" type="number" min={16} /></label>
      <button>Speichern</button>
    </form><p role="status">{meldung}</p></>;
}`,
};

export const cases = casesOf(
  "salon",
  { sql, files },
  {
    broken: {
      "no bucket": [/Create the bucket/, ["sql", "('bilder', 'bilder', true)", "('fotos', 'fotos', true)"]],
      "upload outside the user's folder": [/Profil\.tsx.*bucket "bilder"/, [PROFIL, 'id + "/" + ', ""]],
      "wrong argument name": [/Buchen\.tsx.*"buchen"/, [BUCHEN, "p_notiz:", "notiz:"]],
      "function writes a missing column": [
        /"buchen"/,
        ["sql", "(leistung, beginn, notiz) values", "(leistung, beginn, hinweis) values"],
      ],
      "status that the check refuses": [/table refuses/, [TERMINE, '"storniert"', '"abgesagt"']],
      "no delete policy": [
        /Deleting from "termine"/,
        [
          "sql",
          "create policy loeschen on public.termine for delete to authenticated using (kunde = auth.uid());",
          "",
        ],
      ],
      "empty text for a number": [/Updating "profile"/, [PROFIL, "alter || null", "alter"]],
      "a missing note throws": [/Termine\.tsx.*trim/, [TERMINE, "notiz?.trim", "notiz.trim"]],
      "no profile row": [
        /skeleton/,
        [
          "sql",
          "create trigger neues_profil after insert on auth.users for each row execute function public.neues_profil();",
          "",
        ],
      ],
      "signing out throws": [
        /App\.tsx/,
        [
          APP,
          "setUser(session?.user ?? null)",
          'setUser(_ === "SIGNED_OUT" ? (session as any).user : (session?.user ?? null))',
        ],
      ],
      "unknown relation": [/Reading "termine"/, [TERMINE, "leistungen(name)", "leistungen:services(name)"]],
    },
  },
);
