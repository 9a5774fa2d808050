create table public.habits (
  id uuid primary key default gen_random_uuid(),
  user_id uuid not null default auth.uid() references auth.users (id) on delete cascade,
  name text not null check (char_length(name) between 1 and 80),
  created_at timestamptz not null default now()
);

create table public.check_ins (
  habit_id uuid not null references public.habits (id) on delete cascade,
  day date not null,
  primary key (habit_id, day)
);

create index on public.habits (user_id);

alter table public.habits enable row level security;
alter table public.check_ins enable row level security;

create policy "People manage their own habits" on public.habits
  for all to authenticated
  using (user_id = (select auth.uid()))
  with check (user_id = (select auth.uid()));

create policy "People manage the check-ins of their own habits" on public.check_ins
  for all to authenticated
  using (exists (select 1 from public.habits h where h.id = habit_id and h.user_id = (select auth.uid())))
  with check (exists (select 1 from public.habits h where h.id = habit_id and h.user_id = (select auth.uid())));
