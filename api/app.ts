import express, { type ErrorRequestHandler, type Express } from 'express';
import { messageOf } from '../core/errors.ts';
import { LEDGER_PATH } from '../core/ledger-calls.ts';
import { readiness } from './health.ts';
import { ledgerRoutes } from './ledger-route.ts';
import { metrics } from './metrics.ts';
import { operatorRoutes } from './rest/index.ts';
import type { Service } from './service.ts';
import { MAX_DELIVERY_BYTES, webhookHandlers } from './webhook.ts';

const unreadableDelivery: ErrorRequestHandler = (error, _request, response, _next) => {
  const tooLarge = error?.type === 'entity.too.large';
  const message = tooLarge
    ? `A delivery may have ${MAX_DELIVERY_BYTES} bytes. The poll will find what this one was about.`
    : messageOf(error);
  response.status(tooLarge ? 413 : 400).json({ error: message });
};

export function createApp(service: Service): Express {
  const app = express().disable('x-powered-by').disable('etag');
  app.post('/webhooks/forgejo', webhookHandlers(service), unreadableDelivery);
  app.get('/healthz', (_request, response) => void response.json({ ok: true }));
  app.get('/readyz', readiness(service));
  app.get('/metrics', metrics(service));
  app.use(LEDGER_PATH, ledgerRoutes(service));
  app.use(
    operatorRoutes({
      ...service,
      temporalNamespace: service.temporal.options.namespace,
      onError: (err) => service.log.error({ err }, 'A request failed'),
    }),
  );
  return app;
}
