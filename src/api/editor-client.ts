import type {
  BuildInfo,
  ChangeResult,
  CodeFault,
  MoveRequest,
  NewJourney,
  SearchResult,
  TestSession,
  TextChange,
  TextResult,
  ThemeChange,
  UndoOffer,
} from "./editor.ts";
import { type CallOptions, route, type Transport } from "./transport.ts";

/** Changes one project, and looks into it, without an agent. */
export class EditorClient {
  readonly #http: Transport;
  readonly #base: string;

  constructor(http: Transport, projectId: string) {
    this.#http = http;
    this.#base = route`/v1/projects/${projectId}`;
  }

  /** Moves a file or a folder, and updates the imports of it. */
  move(request: MoveRequest): Promise<ChangeResult> {
    return this.#http.json("POST", `${this.#base}/move`, { json: request });
  }

  /** Takes back one commit's changes to the code, and keeps later ones. */
  undo(commit: string, options: { withMigrations?: boolean } = {}): Promise<ChangeResult> {
    return this.#http.json("POST", `${this.#base}/undo`, { json: { commit, ...options } });
  }

  /** Whether that can take back the commit's migrations too. */
  undoOffer(commit: string): Promise<UndoOffer> {
    return this.#http.json("GET", `${this.#base}/undo`, { query: { commit } });
  }

  /** Changes a piece of text that the app shows. It is committed if the gates pass. */
  changeText(change: TextChange): Promise<TextResult> {
    return this.#http.json("POST", `${this.#base}/text`, { json: change });
  }

  /** Sets CSS variables of the app's theme. It is committed if the gates pass. */
  changeTheme(change: ThemeChange): Promise<TextResult> {
    return this.#http.json("POST", `${this.#base}/theme`, { json: change });
  }

  /** Adds a file to `journeys/`. It is committed if it replays from a fresh state. */
  saveJourney(journey: NewJourney): Promise<TextResult> {
    return this.#http.json("POST", `${this.#base}/journeys`, { json: journey });
  }

  search(text: string, options?: CallOptions): Promise<SearchResult> {
    return this.#http.json("GET", `${this.#base}/search`, { ...options, query: { text } });
  }

  build(ref?: string): Promise<BuildInfo> {
    return this.#http.json("GET", `${this.#base}/build`, { query: { ref } });
  }

  async typeFaults(files: Record<string, string>, options?: CallOptions): Promise<CodeFault[]> {
    const call = { ...options, json: { files } };
    return (await this.#http.json<{ faults: CodeFault[] }>("POST", `${this.#base}/types`, call)).faults;
  }

  /** The app's roles that a test user can take. */
  async roles(): Promise<string[]> {
    return (await this.#http.json<{ roles: string[] }>("GET", `${this.#base}/test-roles`)).roles;
  }

  /** A session of a test user who holds this role in the preview. */
  roleSession(role: string): Promise<TestSession> {
    return this.#http.json("POST", `${this.#base}/test-roles`, { json: { role } });
  }

  /** A session of this test user, who is made on first use. */
  testSession(name: string): Promise<TestSession> {
    return this.#http.json("POST", `${this.#base}/test-users`, { json: { name } });
  }
}
