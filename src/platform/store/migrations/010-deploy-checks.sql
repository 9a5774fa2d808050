alter table deploys
  -- What opening the build in a browser showed.
  add column "check" json,
  add column holds_if_broken boolean not null default false;
