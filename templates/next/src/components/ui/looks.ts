// Classes that several parts share.
export const PANEL = "z-50 rounded-lg border bg-popover text-popover-foreground shadow-lg outline-none";
export const MENU = `${PANEL} max-h-96 min-w-40 overflow-y-auto p-1`;
export const ITEM =
  "relative flex min-h-9 cursor-pointer select-none items-center gap-2 rounded-md px-2 text-sm outline-none data-highlighted:bg-accent data-highlighted:text-accent-foreground data-disabled:pointer-events-none data-disabled:opacity-50 [&_svg]:size-4";
export const GROUP_LABEL = "px-2 py-1.5 text-xs font-medium text-muted-foreground";
export const RULE = "-mx-1 my-1 h-px bg-border";
export const SHORTCUT = "ml-auto text-xs tracking-widest text-muted-foreground";
export const BACKDROP = "fixed inset-0 z-50 bg-black/50 backdrop-blur-xs";
export const MODAL =
  "fixed top-1/2 left-1/2 z-50 grid max-h-[calc(100dvh-2rem)] w-[calc(100%-2rem)] max-w-lg -translate-1/2 gap-4 overflow-y-auto rounded-2xl border bg-card p-6 text-card-foreground shadow-xl outline-none";
export const TITLE = "text-lg font-semibold tracking-tight";
export const QUIET = "text-sm text-muted-foreground";
export const ACTIONS = "flex flex-col-reverse gap-2 sm:flex-row sm:justify-end";
export const FIELD =
  "h-10 w-full min-w-0 rounded-lg border border-input bg-card px-3 text-base text-card-foreground shadow-xs placeholder:text-muted-foreground focus-visible:outline-offset-0 disabled:opacity-50 aria-invalid:border-destructive sm:text-sm";
