// A word in which the shell expands nothing that could run a program.
const WORD = String.raw`(?:[\p{L}\p{N}_@%+=:,./*?~-]|'[^']*'|"[^"$\x60\\]*")+`;
const SIMPLE_COMMAND = new RegExp(String.raw`^([\w./+-]+)(?:[ \t]+${WORD})*(?:[ \t]+2>&1)?$`, "u");

/**
 * The one program that a command line runs, if "approve all for this run" may cover it. The grammar
 * lists what is safe, so a pipe, a chain, a substitution, a redirection or a variable gives nothing.
 */
export function soleProgram(command: string, alwaysAsk: RegExp[]): string | undefined {
  const program = SIMPLE_COMMAND.exec(command.trim())?.[1];
  const name = program?.split("/").at(-1)?.toLowerCase();
  return name && !alwaysAsk.some((pattern) => pattern.test(name)) ? program : undefined;
}
