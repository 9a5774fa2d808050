-- Every running process. One that stops renewing `alive_until` counts as dead.
create table nodes (
  id uuid primary key,
  url text,
  alive_until timestamptz not null
);

-- Only the run's latest attempt may write to it or commit for it.
alter table runs add node_id uuid, add attempt integer not null default 0;

-- When an external run that is still in the queue is out of time.
alter table runs add expires_at timestamptz;

-- With a bucket, these two name the objects that make up a repository and an embedded database.
create table repositories (
  project_id uuid primary key references projects on delete cascade,
  refs json not null,
  packs json not null
);

create table database_replicas (
  project_id uuid primary key references projects on delete cascade,
  node_id uuid,
  parts json not null
);

create table server_hosts (
  project_id uuid references projects on delete cascade,
  node_id uuid references nodes on delete cascade,
  primary key (project_id, node_id)
);

-- The round of each owner's newest job. The owner '' holds the round that is being worked off.
create table queue_rounds (
  queue text,
  owner text,
  round integer not null,
  primary key (queue, owner)
);

create table request_counts (
  account_id uuid primary key references accounts on delete cascade,
  ends_at timestamptz not null,
  count integer not null
);

create table facts (
  name text primary key,
  value text not null
);
