// Model-written. Spanish: a mailed link, a first-run wizard, groups with members, live messages and an invitation code.
import { casesOf } from "./variants.ts";

const sql = `
create table public.perfiles (id uuid primary key references auth.users, apodo text not null unique, nivel text not null check (nivel in ('inicial', 'medio', 'experto')));
alter table public.perfiles enable row level security;
create policy leer on public.perfiles for select to authenticated using (true);
create policy crear on public.perfiles for insert to authenticated with check (id = auth.uid());
create table public.clubes (id uuid primary key default gen_random_uuid(), nombre text not null, codigo text not null default md5(random()::text), creador uuid not null default auth.uid());
create table public.socios (club uuid references public.clubes on delete cascade, socio uuid references public.perfiles, primary key (club, socio));
create table public.mensajes (id uuid primary key default gen_random_uuid(), club uuid not null references public.clubes on delete cascade, autor uuid not null default auth.uid() references public.perfiles, texto text not null, fijado boolean not null default false);
create function public.es_socio(c uuid) returns boolean language sql security definer as 'select exists (select from public.socios where club = c and socio = auth.uid())';
create function public.primer_socio() returns trigger language plpgsql security definer as $$ begin insert into public.socios values (new.id, new.creador); return new; end $$;
create trigger primer_socio after insert on public.clubes for each row execute function public.primer_socio();
create function public.unirse(clave text) returns void language plpgsql security definer as $$
begin
  insert into public.socios select id, auth.uid() from public.clubes where codigo = clave;
  if not found then raise exception 'Código no válido'; end if;
end $$;
alter table public.clubes enable row level security;
alter table public.socios enable row level security;
alter table public.mensajes enable row level security;
create policy leer on public.clubes for select to authenticated using (creador = auth.uid() or public.es_socio(id));
create policy crear on public.clubes for insert to authenticated with check (creador = auth.uid());
create policy borrar on public.clubes for delete to authenticated using (creador = auth.uid());
create policy leer on public.socios for select to authenticated using (public.es_socio(club));
create policy leer on public.mensajes for select to authenticated using (public.es_socio(club));
create policy crear on public.mensajes for insert to authenticated with check (autor = auth.uid() and public.es_socio(club));
create policy cambiar on public.mensajes for update to authenticated using (autor = auth.uid());
alter publication supabase_realtime add table public.mensajes;
`;

const ENTRADA = "src/components/Entrada.tsx";
const CLUB = "src/components/Club.tsx";
const CLUBES = "src/components/Clubes.tsx";

const files = {
  "src/App.tsx": `import { useEffect, useState } from "react";
import { Route, Routes } from "react-router";
import { Club } from "@/components/Club";
import { Clubes } from "@/components/Clubes";
import { Bienvenida, Entrada } from "@/components/Entrada";
import { supabase } from "@/lib/supabase";
export default function App() {
  const [id, setId] = useState<string | null>();
  const [perfil, setPerfil] = useState<object | null>();
  useEffect(() => supabase.auth.onAuthStateChange((_, s) => setId(s?.user.id ?? null)).data.subscription.unsubscribe, []);
  useEffect(() => { if (id) void supabase.from("perfiles").select().eq("id", id).maybeSingle().then(({ data }) => setPerfil(data)); }, [id]);
  if (id === null) return <Entrada />;
  if (!id || perfil === undefined) return <p>Cargando…</p>;
  if (!perfil) return <Bienvenida id={id} listo={setPerfil} />;
  return <main className="p-4"><Routes><Route path="/" element={<Clubes />} /><Route path="/club/:id" element={<Club />} /></Routes></main>;
}`,
  [ENTRADA]: `import { useState } from "react";
import { supabase } from "@/lib/supabase";
export function Entrada() {
  const [enviado, setEnviado] = useState(false);
  if (enviado) return <p>Revisa tu correo.</p>;
  return <form action={async (f) => setEnviado(!(await supabase.auth.signInWithOtp({ email: String(f.get("correo")) })).error)}>
    <h1>Club de lectura</h1><label>Correo <input name="correo" type="email" required /></label><button>Enviar enlace</button></form>;
}
export function Bienvenida({ id, listo }: { id: string; listo(perfil: object): void }) {
  const [paso, setPaso] = useState(0);
  const [apodo, setApodo] = useState("");
  const [nivel, setNivel] = useState("");
  const [error, setError] = useState("");
  async function terminar() {
    const { data, error } = await supabase.from("perfiles").insert({ id, apodo, nivel }).select().single();
    if (error) setError("No se pudo guardar."); else listo(data);
  }
  return <main className="grid gap-2 p-4"><h1>Paso {paso + 1} de 3</h1>
    {paso === 0 && <label>Apodo <input value={apodo} onChange={(e) => setApodo(e.target.value)} /></label>}
    {paso === 1 && ["inicial", "medio", "experto"].map((n) => <label key={n}><input type="radio" name="nivel" checked={n === nivel} onChange={() => setNivel(n)} /> {n}</label>)}
    {paso === 2 && <p>{apodo}, nivel {nivel}</p>}
    {paso > 0 && <button onClick={() => setPaso(paso - 1)}>Atrás</button>}
    {paso < 2 ? <button disabled={!(paso ? nivel : apodo)} onClick={() => setPaso(paso + 1)}>Siguiente</button> : <button onClick={terminar}>Empezar</button>}
    {error && <p role="alert">{error}</p>}
  </main>;
}`,
  [CLUBES]: `import { useEffect, useState } from "react";
import { useNavigate } from "react-router";
import { Dialog } from "@/components/ui/dialog";
import { supabase } from "@/lib/supabase";
export function Clubes() {
  const navigate = useNavigate();
  const [clubes, setClubes] = useState<any[]>([]);
  const [abierto, setAbierto] = useState(false);
  const [aviso, setAviso] = useState("");
  const cargar = () => supabase.from("clubes").select("id, nombre, socios(count)").then(({ data }) => setClubes(data ?? []));
  useEffect(() => void cargar(), []);
  async function crear(f: FormData) {
    const { data } = await supabase.from("clubes").insert({ nombre: f.get("nombre") }).select().single();
    if (data) navigate("/club/" + data.id); else setAviso("No se pudo crear.");
  }
  async function unirse(f: FormData) {
    const { error } = await supabase.rpc("unirse", { clave: f.get("clave") });
    setAviso(error?.message ?? "");
    await cargar();
  }
  return <><h1>Mis clubes</h1><button onClick={() => setAbierto(true)}>Nuevo club</button>
    {clubes.map((c) => <div key={c.id} onClick={() => navigate("/club/" + c.id)}>{c.nombre} ({c.socios[0]?.count})</div>)}
    <form action={unirse}><label>Código <input name="clave" required /></label><button>Unirme</button></form>
    <p role="status">{aviso}</p>
    <Dialog open={abierto} onOpenChange={setAbierto} title="Nuevo club"><form action={crear}><label>Nombre <input name="nombre" required /></label><button>Crear</button></form></Dialog>
  </>;
}`,
  [CLUB]: `import { useEffect, useState } from "react";
import { Link, useNavigate, useParams } from "react-router";
import { supabase } from "@/lib/supabase";
export function Club() {
  const { id } = useParams();
  const navigate = useNavigate();
  const [mensajes, setMensajes] = useState<any[]>([]);
  const cargar = () => supabase.from("mensajes").select("id, texto, fijado, perfiles(apodo)").eq("club", id).then(({ data }) => setMensajes(data ?? []));
  useEffect(() => {
    void cargar();
    const canal = supabase.channel("club").on("postgres_changes", { event: "*", schema: "public", table: "mensajes" }, () => void cargar()).subscribe();
    return () => void supabase.removeChannel(canal);
  }, [id]);
  return <><Link to="/">Volver</Link><h1>Conversación</h1>
    <ul>{mensajes.map((m) => <li key={m.id}>{m.perfiles.apodo}: {m.texto}
      <input type="checkbox" aria-label="Fijar" checked={m.fijado} onChange={() => supabase.from("mensajes").update({ fijado: !m.fijado }).eq("id", m.id).then(cargar)} /></li>)}</ul>
    <form action={async (f) => { await supabase.from("mensajes").insert({ club: id, texto: f.get("texto") }); await cargar(); }}><input name="texto" aria-label="Mensaje" required /><button>Enviar</button></form>
    <button onClick={async () => { if (confirm("¿Seguro?")) { await supabase.from("clubes").delete().eq("id", id); navigate("/"); } }}>Borrar club</button>
  </>;
}`,
};

export const cases = casesOf(
  "club",
  { sql, files },
  {
    broken: {
      "the wizard's last step is denied": [
        /Adding to "perfiles"/,
        [
          "sql",
          "create policy crear on public.perfiles for insert to authenticated with check (id = auth.uid());",
          "",
        ],
      ],
      // A first-run page can be finished only once, so only its first choice is sent.
      "known miss, the wizard's last level is refused": [
        /table refuses/,
        ["sql", "'medio', 'experto'", "'medio', 'avanzado'"],
      ],
      "the new club can't be read back": [
        /Adding to "clubes"/,
        ["sql", "creador = auth.uid() or public.es_socio(id)", "public.es_socio(id)"],
      ],
      "a policy reads its own table": [
        /infinite recursion/,
        [
          "sql",
          "on public.socios for select to authenticated using (public.es_socio(club))",
          "on public.socios for select to authenticated using (club in (select club from public.socios where socio = auth.uid()))",
        ],
      ],
      "a policy calls a function that users may not run": [
        /may not run es_socio/,
        [
          "sql",
          "alter publication",
          "alter function public.es_socio set schema extensions;\nrevoke execute on function extensions.es_socio from public, anon, authenticated;\nalter publication",
        ],
      ],
      "the founder isn't made a member": [
        /Adding to "mensajes"/,
        ["sql", "insert into public.socios values (new.id, new.creador);", ""],
      ],
      "pinning changes nothing": [
        /Updating "mensajes"/,
        ["sql", "using (autor = auth.uid());", "using (id = auth.uid());"],
      ],
      "a club with members can't be deleted": [
        /Deleting from "clubes"/,
        [
          "sql",
          "(club uuid references public.clubes on delete cascade",
          "(club uuid references public.clubes",
        ],
      ],
      "a message without its author throws": [/Club\.tsx.*apodo/, [CLUB, ", perfiles(apodo)", ""]],
    },
  },
);
