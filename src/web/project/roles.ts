// Only what the studio shows. The service decides what each person may do.
import type { ProjectInfo } from "../../api/client.ts";

export const isOwner = ({ you }: ProjectInfo) => you.role === "owner";

export const mayEdit = ({ you }: ProjectInfo) => you.role !== "viewer";
