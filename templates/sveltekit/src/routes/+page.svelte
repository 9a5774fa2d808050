<main data-stagewright-placeholder class="grid min-h-dvh place-items-center text-muted-foreground">
  <p>Your app will appear here.</p>
</main>
