// Calls the order service through the client that was generated from its document: order_client URL TOKEN

import { Api, type Problem, State } from "./Api.js";

declare const process: { argv: string[] };

async function main() {
  const [baseUrl, token] = process.argv.slice(2);
  const { orders } = new Api({ baseUrl, securityWorker: () => ({ headers: { Authorization: `Bearer ${token}` } }) });
  const { data: made } = await orders.postOrders({ item: "tea", note: "soon" });
  const { data: changed } = await orders.patchOrdersById(made.id, { note: null, state: State.Shipped });
  const { data: listed } = await orders.getOrders({ state: State.Shipped, limit: 5 });
  const refusal: Problem = await orders.postOrders({ item: "", count: 0 }).catch((response) => response.error);
  const count: number = (await orders.getOrdersById(made.id)).data.count;
  console.log(JSON.stringify([count, changed.note, listed.map((each) => each.item), refusal.errors?.map((each) => each.field)]));
}

main();
