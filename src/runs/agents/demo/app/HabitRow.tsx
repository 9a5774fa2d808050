import { Check, Flame, Trash2 } from "lucide-react";
import { Button } from "@/components/ui/button";
import { cn } from "@/lib/cn";
import { lastSevenDays, streakOf, weekday } from "@/lib/days";
import type { Habit } from "@/lib/use-habits";

type Props = { habit: Habit; onToggle(day: string): void; onRemove(): void };

export function HabitRow({ habit, onToggle, onRemove }: Props) {
  const streak = streakOf(habit.days);
  return (
    <li className="flex flex-wrap items-center gap-3 rounded-2xl border bg-card p-4">
      <div className="min-w-40 flex-1">
        <h2 className="wrap-anywhere font-medium">{habit.name}</h2>
        <p className="flex items-center gap-1 text-sm text-muted-foreground">
          <Flame className={cn("size-4", streak > 0 && "text-warning")} aria-hidden />
          {streak > 0 ? `${streak}-day streak` : "No streak yet"}
        </p>
      </div>
      <div className="order-last grid w-full grid-cols-7 gap-1.5 sm:order-none sm:w-auto">
        {lastSevenDays().map((day) => {
          const isDone = habit.days.includes(day);
          return (
            <button
              key={day}
              type="button"
              aria-pressed={isDone}
              aria-label={`${habit.name}, ${weekday(day, "long")}`}
              onClick={() => onToggle(day)}
              className={cn(
                "grid h-10 cursor-pointer place-items-center rounded-xl text-sm transition-colors sm:w-10",
                isDone
                  ? "bg-primary text-primary-foreground"
                  : "bg-muted text-muted-foreground hover:bg-accent",
              )}
            >
              {isDone ? <Check className="size-4" aria-hidden /> : weekday(day, "narrow")}
            </button>
          );
        })}
      </div>
      <Button variant="ghost" size="icon" aria-label={`Delete ${habit.name}`} onClick={onRemove}>
        <Trash2 className="text-muted-foreground" aria-hidden />
      </Button>
    </li>
  );
}
