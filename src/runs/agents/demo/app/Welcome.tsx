import { Sprout } from "lucide-react";
import { SignInForm } from "@/components/SignInForm";

const SHADES = ["bg-primary/10", "bg-primary/30", "bg-primary/60", "bg-primary"];

/** A decorative grid that fills in from left to right, as a habit takes hold. */
const TILES = Array.from({ length: 56 }, (_, id) => {
  const strength = (id % 14) / 4 + Math.sin(id * 12.9) * 1.1;
  return { id, shade: SHADES[Math.max(0, Math.min(3, Math.round(strength)))] };
});

export function Welcome() {
  return (
    <main className="mx-auto grid min-h-dvh max-w-5xl content-center items-center gap-10 px-6 py-10 md:grid-cols-[1.2fr_1fr] md:gap-14">
      <section className="grid gap-6">
        <p className="flex items-center gap-2 font-semibold text-primary">
          <Sprout className="size-5" aria-hidden /> Ritual
        </p>
        <h1 className="font-display text-5xl leading-[1.05] tracking-tight">
          Small things, <em className="text-primary">done daily.</em>
        </h1>
        <p className="max-w-md text-lg text-muted-foreground">
          Pick a few habits, tick them off, and watch the streaks grow. Nobody sees them but you.
        </p>
        <div className="grid max-w-md grid-cols-14 gap-1.5" aria-hidden>
          {TILES.map(({ id, shade }) => (
            <span key={id} className={`aspect-square rounded-md ${shade}`} />
          ))}
        </div>
      </section>
      <SignInForm />
    </main>
  );
}
