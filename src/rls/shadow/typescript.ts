import type { Shadow } from "./shadow.ts";

/** What `supabase gen types typescript` prints for the `public` schema. */
export async function generateTypes(shadow: Shadow): Promise<string> {
  const { introspect, generateTypescript, sortGeneratorMetadata } = await import(
    "@supabase/postgrest-typegen"
  );
  const metadata = await introspect(shadow, { includedSchemas: ["public"] });
  return generateTypescript(sortGeneratorMetadata(metadata), { detectOneToOneRelationships: true });
}
