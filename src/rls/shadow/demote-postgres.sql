-- initdb's superuser is called postgres. On Supabase that name belongs to an ordinary role.
create role renamer superuser;
set session authorization renamer;
alter role postgres rename to supabase_admin;
set session authorization supabase_admin;
drop role renamer;
create role postgres login createrole bypassrls;
alter database postgres owner to postgres;
