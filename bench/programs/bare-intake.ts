// The baseline of the intake: Express, an HMAC and one durable insert.
import { createHmac, timingSafeEqual } from 'node:crypto';
import { readFileSync } from 'node:fs';
import Database from 'better-sqlite3';
import express from 'express';

const { port, file, secret } = JSON.parse(readFileSync(process.argv[2], 'utf8'));
const db = new Database(file);
db.pragma('journal_mode = WAL');
db.pragma('synchronous = FULL');
db.exec('CREATE TABLE IF NOT EXISTS delivery (id INTEGER PRIMARY KEY, event TEXT, body BLOB)');
const insert = db.prepare('INSERT INTO delivery (event, body) VALUES (?, ?)');

express()
  .disable('etag')
  .post('/webhooks/forgejo', express.raw({ type: () => true, limit: '8mb' }), (request, response) => {
    const given = Buffer.from(request.get('x-gitea-signature') ?? '', 'hex');
    const wanted = createHmac('sha256', secret).update(request.body).digest();
    if (given.length !== wanted.length || !timingSafeEqual(given, wanted)) return void response.sendStatus(401);
    response.status(202).json({ id: insert.run(request.get('x-gitea-event'), request.body).lastInsertRowid });
  })
  .listen(port, '127.0.0.1', () => console.log('listening'));
