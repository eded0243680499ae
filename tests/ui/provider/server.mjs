// An OpenID Connect provider on loopback. Its own development pages take any password.
import Provider from "oidc-provider";

const { port, client, people } = JSON.parse(process.argv[2]);
const provider = new Provider(`http://127.0.0.1:${port}`, {
  clients: [client],
  claims: { openid: ["sub"], email: ["email", "email_verified"], profile: ["name"] },
  conformIdTokenClaims: false, // the address goes into the ID token
  findAccount: (_, sub) => ({ accountId: sub, claims: () => ({ sub, ...people[sub] }) }),
});
provider.listen(port, "127.0.0.1", () => console.error("listening"));
