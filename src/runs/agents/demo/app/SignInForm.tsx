import { useState } from "react";
import { Alert } from "@/components/ui/alert";
import { Button } from "@/components/ui/button";
import { Input } from "@/components/ui/input";
import { Label } from "@/components/ui/label";
import { supabase } from "@/lib/supabase";

type Attempt = Promise<{ data: { session: unknown }; error: Error | null }>;

export function SignInForm() {
  const [isNew, setIsNew] = useState(true);
  const [isBusy, setIsBusy] = useState(false);
  const [notice, setNotice] = useState<string>();

  async function attempt(request: Attempt) {
    setIsBusy(true);
    const { data, error } = await request;
    setNotice(error?.message ?? (data.session ? undefined : "Check your inbox to confirm your address."));
    setIsBusy(false);
  }

  return (
    <form
      className="grid gap-4 rounded-2xl border bg-card p-6 shadow-xl shadow-primary/5 sm:p-8"
      onSubmit={(event) => {
        event.preventDefault();
        const fields = new FormData(event.currentTarget);
        const credentials = { email: String(fields.get("email")), password: String(fields.get("password")) };
        void attempt(
          isNew ? supabase.auth.signUp(credentials) : supabase.auth.signInWithPassword(credentials),
        );
      }}
    >
      <h2 className="font-display text-2xl">{isNew ? "Begin today" : "Welcome back"}</h2>
      <div className="grid gap-1.5">
        <Label htmlFor="email">Email</Label>
        <Input id="email" name="email" type="email" autoComplete="email" required />
      </div>
      <div className="grid gap-1.5">
        <Label htmlFor="password">Password</Label>
        <Input
          id="password"
          name="password"
          type="password"
          minLength={8}
          autoComplete={isNew ? "new-password" : "current-password"}
          required
        />
      </div>
      {notice && <Alert role="alert">{notice}</Alert>}
      <Button type="submit" disabled={isBusy}>
        {isNew ? "Create account" : "Sign in"}
      </Button>
      <Button
        type="button"
        variant="outline"
        disabled={isBusy}
        onClick={() => attempt(supabase.auth.signInAnonymously())}
      >
        Try it as a guest
      </Button>
      <Button type="button" variant="link" onClick={() => setIsNew(!isNew)}>
        {isNew ? "I already have an account" : "I need an account"}
      </Button>
    </form>
  );
}
