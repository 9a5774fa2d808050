export { type CheckOptions, checkSql, SqlGate, type SqlGateOptions } from "./gate.ts";
export {
  type AppDescription,
  type AppRole,
  roleSql,
  type Sample,
  type SampleRow,
  sampleRowsSql,
} from "./roles/description.ts";
export * from "./schemas.ts";
export { supabaseBootstrapSql } from "./shadow/bootstrap.ts";
export { transactionalSql } from "./sql/transactional.ts";
