import { Plus, Sprout } from "lucide-react";
import { useState } from "react";
import { HabitRow } from "@/components/HabitRow";
import { Alert } from "@/components/ui/alert";
import { Button } from "@/components/ui/button";
import { Input } from "@/components/ui/input";
import { Progress } from "@/components/ui/progress";
import { Skeleton } from "@/components/ui/skeleton";
import { daysAgo } from "@/lib/days";
import { supabase } from "@/lib/supabase";
import { useHabits } from "@/lib/use-habits";

const IDEAS = ["Walk for twenty minutes", "Read ten pages", "Stretch before bed"];

export function Week() {
  const { habits, problem, reload, add, remove, toggle } = useHabits();
  const [name, setName] = useState("");
  const total = habits?.length ?? 0;
  const done = habits?.filter(({ days }) => days.includes(daysAgo(0))).length ?? 0;

  return (
    <div className="mx-auto grid max-w-3xl gap-8 px-5 py-6">
      <header className="flex items-center justify-between">
        <p className="flex items-center gap-2 font-semibold text-primary">
          <Sprout className="size-5" aria-hidden /> Ritual
        </p>
        <Button variant="ghost" onClick={() => supabase.auth.signOut()}>
          Sign out
        </Button>
      </header>
      <main className="grid gap-5">
        <h1 className="font-display text-4xl tracking-tight">Your week</h1>
        <div className="grid gap-2">
          <p className="text-muted-foreground">
            {total > 0 ? `${done} of ${total} done today` : "Add a habit to begin."}
          </p>
          <Progress value={total > 0 ? (done / total) * 100 : 0} aria-label="Done today" />
        </div>
        {problem && (
          <Alert variant="destructive" role="alert">
            {problem}
            <Button variant="link" onClick={reload}>
              Try again
            </Button>
          </Alert>
        )}
        {!habits && !problem && <Skeleton className="h-20 rounded-2xl" />}
        <ul className="grid gap-3">
          {habits?.map((habit) => (
            <HabitRow
              key={habit.id}
              habit={habit}
              onToggle={(day) => toggle(habit, day)}
              onRemove={() => confirm(`Delete "${habit.name}" and its history?`) && remove(habit)}
            />
          ))}
        </ul>
        <form
          className="flex gap-2"
          onSubmit={(event) => {
            event.preventDefault();
            void add(name.trim());
            setName("");
          }}
        >
          <Input
            aria-label="New habit"
            placeholder="A new habit"
            maxLength={80}
            value={name}
            onChange={(event) => setName(event.target.value)}
          />
          <Button type="submit" disabled={!name.trim()}>
            <Plus aria-hidden /> Add
          </Button>
        </form>
        <div className="flex flex-wrap gap-2">
          {IDEAS.filter((idea) => habits?.every((habit) => habit.name !== idea)).map((idea) => (
            <Button key={idea} variant="outline" className="rounded-full" onClick={() => add(idea)}>
              {idea}
            </Button>
          ))}
        </div>
      </main>
    </div>
  );
}
