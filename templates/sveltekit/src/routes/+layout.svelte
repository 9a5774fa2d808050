<script lang="ts">
import "../scaffold/styles.css";

const { children } = $props();
</script>

{@render children()}
