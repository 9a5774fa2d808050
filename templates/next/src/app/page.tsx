export default function Page() {
  return (
    <main data-stagewright-placeholder className="grid min-h-dvh place-items-center text-muted-foreground">
      <p>Your app will appear here.</p>
    </main>
  );
}
