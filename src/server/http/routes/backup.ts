import { Readable } from "node:stream";
import { RequestError } from "../../../platform/errors.ts";
import { isSame } from "../../../platform/is-same.ts";
import { BACKUP_PATH, backupPass } from "../../upkeep/backup-format.ts";
import { makeBackup } from "../../upkeep/make-backup.ts";
import type { ApiServices } from "../api-services.ts";
import { presentedToken } from "../credentials.ts";
import type { Api } from "../openapi.ts";

/** How `stagewright backup` reaches a data folder that is in use. A backup opens every secret, so no API token will do. */
export function addBackupRoute(api: Api, { backupSource }: Pick<ApiServices, "backupSource">): void {
  api.post(BACKUP_PATH, async (context) => {
    if (!isSame(presentedToken(context.req.header("authorization")), backupPass(backupSource.serviceKey))) {
      throw new RequestError(401, "unauthorized", "Run `stagewright backup` on the service's machine.");
    }
    const archive = Readable.toWeb(Readable.from(makeBackup(backupSource))) as ReadableStream;
    return new Response(archive, {
      headers: { "content-type": "application/gzip", "cache-control": "no-store" },
    });
  });
}
