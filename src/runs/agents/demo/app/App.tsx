import type { Session } from "@supabase/supabase-js";
import { useEffect, useState } from "react";
import { Skeleton } from "@/components/ui/skeleton";
import { Week } from "@/components/Week";
import { Welcome } from "@/components/Welcome";
import { supabase } from "@/lib/supabase";

export default function App() {
  const [session, setSession] = useState<Session | null>();

  useEffect(() => {
    const { data } = supabase.auth.onAuthStateChange((_event, current) => setSession(current));
    return () => data.subscription.unsubscribe();
  }, []);

  if (session === undefined) {
    return <Skeleton className="m-8 h-40" aria-label="Loading" />;
  }
  return (
    <>
      <title>Ritual</title>
      {session ? <Week key={session.user.id} /> : <Welcome />}
    </>
  );
}
