-- The A2A context that a run's client named. A run without one is in its project's.
alter table runs add context_id text;

create index runs_by_context on runs (context_id, position) where context_id is not null;

-- The collector goes through old runs in this order.
create index runs_in_order on runs (position);
