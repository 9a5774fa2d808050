import { useCallback, useEffect, useState } from "react";
import { supabase } from "@/lib/supabase";

export type Habit = { id: string; name: string; days: string[] };

export function useHabits() {
  const [habits, setHabits] = useState<Habit[]>();
  const [problem, setProblem] = useState<string>();

  const reload = useCallback(async () => {
    const { data, error } = await supabase
      .from("habits")
      .select("id, name, check_ins(day)")
      .order("created_at");
    setProblem(error?.message);
    if (data) {
      setHabits(data.map(({ id, name, check_ins }) => ({ id, name, days: check_ins.map(({ day }) => day) })));
    }
  }, []);

  useEffect(() => {
    void reload();
  }, [reload]);

  async function change(request: PromiseLike<{ error: { message: string } | null }>) {
    const { error } = await request;
    return error ? setProblem(error.message) : reload();
  }

  return {
    habits,
    problem,
    reload,
    add: (name: string) => change(supabase.from("habits").insert({ name })),
    remove: ({ id }: Habit) => change(supabase.from("habits").delete().eq("id", id)),
    toggle: ({ id, days }: Habit, day: string) =>
      change(
        days.includes(day)
          ? supabase.from("check_ins").delete().eq("habit_id", id).eq("day", day)
          : supabase.from("check_ins").insert({ habit_id: id, day }),
      ),
  };
}
