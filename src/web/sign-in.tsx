import { useMutation } from "@tanstack/react-query";
import { ApiError, StagewrightClient } from "../api/client.ts";
import { Field, onSubmitFields } from "./ui/form.tsx";
import { Notice, Problem } from "./ui/states.tsx";

export function SignIn({ hadSession }: { hadSession: boolean }) {
  const link = new URLSearchParams(location.search).get("link");
  const isLinkRefused = link === "refused";
  const signIn = useMutation({
    mutationFn: (token: string) => new StagewrightClient({ url: location.origin, token }).startSession(),
    onSuccess: () => (link ? location.replace(location.pathname) : location.reload()),
  });
  const isWrongToken = signIn.error instanceof ApiError && signIn.error.status === 401;
  return (
    <main className="glow centred">
      <form
        className="card sign-in stack"
        onSubmit={onSubmitFields(({ token = "" }) => signIn.mutate(token))}
      >
        <img src="/assets/icon.svg" alt="" width={44} height={44} />
        <h1>Sign in to Stagewright</h1>
        {hadSession && (
          <Notice tone="warn">Your session has ended. Runs go on, and what you typed is kept.</Notice>
        )}
        {isLinkRefused && !hadSession && (
          <Notice tone="warn">
            That sign-in link doesn't work: it was cut short, or the service's token has changed since.
          </Notice>
        )}
        {link === "spent" && (
          <Notice tone="warn">
            That invitation was used already, or has expired. Ask the project's owner for a new one.
          </Notice>
        )}
        <p className="muted">
          Open the link that the service printed when it started, or paste its API token, or your own key.
        </p>
        {/* A header can't carry other characters, and fetch reports that as it does a lost connection. */}
        <Field
          label="API token"
          name="token"
          type="password"
          pattern="[\s -ÿ]+"
          required
          autoComplete="current-password"
        />
        <Problem
          error={isWrongToken ? "That token was not accepted. Check it and try again." : signIn.error}
        />
        <button type="submit" className="button primary" disabled={signIn.isPending}>
          Sign in
        </button>
      </form>
    </main>
  );
}
