// A check's browser has no position, and nobody to allow one. Clocking in or ordering a ride would end there.
import { pause, tracked, wrap } from "./work.ts";

const GREENWICH = { latitude: 51.4769, longitude: -0.0005, accuracy: 10 };
const UNKNOWN = { altitude: null, altitudeAccuracy: null, heading: null, speed: null };

export function standInForPosition(): void {
  for (const name of ["getCurrentPosition", "watchPosition"]) {
    wrap(Geolocation.prototype, name, (_, [onPosition]) => {
      const position = { coords: { ...GREENWICH, ...UNKNOWN }, timestamp: Date.now() };
      void tracked(pause(0).then(() => (onPosition as (found: object) => void)(position)));
      return 1;
    });
  }
}
