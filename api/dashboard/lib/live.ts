import { useEffect, useState } from 'preact/hooks';
import { apiUrl } from './api.ts';

const BEAT_MS = 400;
/** Clocks, tokens and transcripts move without an event. */
const IDLE_REFRESH_MS = 2000;
/** The service pings every five seconds. */
const SILENCE_MS = 12_000;
const RECONNECT_MS = 2000;

/** Listens to the event stream while the tab is visible; a browser has only six connections for all its tabs. */
export function useLive(): { tick: number; refresh: () => void; lostAt: number | null } {
  const [tick, setTick] = useState(0);
  const [lostAt, setLostAt] = useState<number | null>(null);
  const refresh = () => setTick((count) => count + 1);

  useEffect(() => {
    let source: EventSource | undefined;
    let [heardAt, refreshAt, connectAt] = [0, Date.now() + IDLE_REFRESH_MS, 0];
    const disconnect = () => {
      source?.close();
      source = undefined;
    };
    const lose = () => {
      disconnect();
      connectAt = Date.now() + RECONNECT_MS;
      setLostAt((since) => since ?? Date.now());
    };
    const hear = () => {
      heardAt = Date.now();
      setLostAt(null);
    };
    const connect = () => {
      heardAt = Date.now();
      source = new EventSource(apiUrl('events/stream'));
      source.addEventListener('ping', hear);
      source.addEventListener('error', lose);
      source.addEventListener('message', () => {
        hear();
        refreshAt = 0;
      });
    };
    const beat = () => {
      if (document.hidden) return disconnect();
      if (source && Date.now() - heardAt > SILENCE_MS) lose();
      if (!source && Date.now() >= connectAt) connect();
      if (Date.now() < refreshAt) return;
      refreshAt = Date.now() + IDLE_REFRESH_MS;
      refresh();
    };
    beat();
    const timer = setInterval(beat, BEAT_MS);
    addEventListener('offline', lose);
    return () => {
      clearInterval(timer);
      removeEventListener('offline', lose);
      disconnect();
    };
  }, []);

  return { tick, refresh, lostAt };
}
