// The welfare model in Squiggle: node welfare.mjs SEED WORLDS UNITS prints the effect's mean and sd.
import { run } from "@quri/squiggle-lang";

const [seed, worlds, units] = process.argv.slice(2);
const code = `
logistic(x) = 1 / (1 + exp(-x))
tanh(x) = 2 * logistic(2 * x) - 1
holds(p) = sample(bernoulli(p))
world() = {
  loan = sample(0.5 to 2)
  share = sample(0.3 to 0.8) * holds(0.8)
  hoursSlope = sample(0.05 to 0.3) * holds(0.5)
  payoff = sample(0.2 to 1.5) * holds(0.7)
  alpha = sample(0.4 to 0.9)
  rate = sample(0.1 to 0.4) * holds(0.9)
  stress = sample(0.1 to 1) * holds(0.4)
  toil = sample(0.1 to 0.8) * holds(0.6)
  skillSlope = sample(normal({ p5: 0, p95: 1.5 })) * holds(0.6)
  access = sample(normal({ p5: -1, p95: 1 }))
  marketSlope = sample(normal({ p5: 0.2, p95: 2 })) * holds(0.6)
  smooth = sample(normal({ p5: -0.05, p95: 0.3 })) * holds(0.5)
  burden = holds(0.35)
  unit() = {
    z = sampleN(normal(0, 1), 5)
    skilled = exp(skillSlope * (logistic(z[0]) - 0.5))
    near = exp(marketSlope * (logistic(access + z[1]) - 0.5))
    welfare(borrowed) = {
      invest = 0.2 + share * borrowed * skilled
      hours = 1 + hoursSlope * tanh(invest)
      income = hours * exp(0.3 * z[4]) * (1 + payoff * invest ^ alpha * near)
      debt = rate * borrowed
      gain = log(income) + smooth * max(z[2], 0) * borrowed / (1 + borrowed)
      gain - stress * debt ^ 2 / income - toil * (hours - 1) - log(1 + burden * debt / income)
    }
    welfare(loan * exp(0.4 * z[3] - 0.08)) - welfare(0)
  }
  mean(List.make(${units}, {|| unit()}))
}
effects = List.make(${worlds}, {|| world()})
[mean(effects), stdev(effects)]`;
const { result } = await run(code, { environment: { sampleCount: 1000, xyPointLength: 1000, seed } });
if (!result.ok) throw new Error(result.value.toString());
console.log(JSON.stringify(result.value.result.asJS()));
