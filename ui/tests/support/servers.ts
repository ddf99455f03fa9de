import { generateKeyPairSync, sign } from 'node:crypto';
import { once } from 'node:events';
import { createServer as createHttpServer } from 'node:http';
import { connect, createServer, type AddressInfo, type Server, type Socket } from 'node:net';

async function listen(server: Server) {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

export async function freePort() {
  const server = createServer();
  const { port } = new URL(await listen(server));
  await once(server.close(), 'close');
  return port;
}

/** A line to `target` that can be cut. */
export async function startRelay(target: string) {
  const sockets = new Set<Socket>();
  let up = true;
  const server = createServer((near) => {
    if (!up) return void near.destroy();
    const far = connect(Number(new URL(target).port), '127.0.0.1');
    for (const [from, to] of [
      [near, far],
      [far, near],
    ] as const) {
      sockets.add(from);
      from
        .on('error', () => to.destroy())
        .on('close', () => to.destroy())
        .pipe(to);
    }
  });
  const setUp = (now: boolean) => {
    up = now;
    sockets.forEach((socket) => socket.destroy());
  };
  return { url: await listen(server), setUp, stop: () => server.close() };
}

/** An OpenID provider at which whoever comes is `claims`. */
export async function startProvider(claims: object) {
  const { privateKey, publicKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });
  let asked = new URLSearchParams();
  const idToken = () => {
    const iat = Math.floor(Date.now() / 1000);
    const body = { iss: url, aud: asked.get('client_id'), nonce: asked.get('nonce'), iat, exp: iat + 600, ...claims };
    const signed = [{ alg: 'RS256', kid: 'only' }, body]
      .map((it) => Buffer.from(JSON.stringify(it)).toString('base64url'))
      .join('.');
    return `${signed}.${sign('sha256', Buffer.from(signed), privateKey).toString('base64url')}`;
  };
  const server = createHttpServer((request, response) => {
    const { pathname, searchParams } = new URL(request.url ?? '', url);
    if (pathname === '/authorize') {
      asked = searchParams;
      const back = new URLSearchParams({ code: 'once', state: asked.get('state') ?? '' });
      response.writeHead(302, { Location: `${asked.get('redirect_uri') ?? ''}?${back.toString()}` }).end();
      return;
    }
    const answer = {
      '/keys': { keys: [{ ...publicKey.export({ format: 'jwk' }), kid: 'only', alg: 'RS256', use: 'sig' }] },
      '/token': { token_type: 'Bearer', access_token: 'unused', id_token: idToken() },
    }[pathname] ?? {
      issuer: url,
      authorization_endpoint: `${url}/authorize`,
      token_endpoint: `${url}/token`,
      jwks_uri: `${url}/keys`,
    };
    response.writeHead(200, { 'Content-Type': 'application/json' }).end(JSON.stringify(answer));
  });
  const url = await listen(server);
  return { url, stop: () => server.close() };
}
