const date = new Date('2026-07-05T06:07:08.009Z');
console.log(`${date}`, date.toTimeString(), Intl.DateTimeFormat().resolvedOptions().timeZone);
for (const zone of ['Asia/Shanghai', 'America/New_York']) {
  process.env.TZ = zone;
  console.log(
    `${date}`,
    date.getHours(),
    new Date(2026, 0, 1).toISOString(),
    date.toLocaleString(),
    Intl.DateTimeFormat().resolvedOptions().timeZone,
  );
  console.log(
    [
      '2026-03-08 02:30',
      '2026/3/9',
      '2026-03-09',
      'March 9, 2026 5:00 PM',
      '2026-3-9',
      '2026-02-30',
      '9 Mar 2026 10:00 GMT+0800',
      '2026.03.09',
      '2026-03-09T10:00:00+0800',
      '20260309',
      'x',
    ]
      .map((text) => new Date(text).getTime())
      .join(),
  );
}
const two = { year: 'numeric', month: '2-digit', day: '2-digit' };
const styles = [
  undefined,
  two,
  { ...two, hour: '2-digit', minute: '2-digit', second: '2-digit', hour12: false },
  { weekday: 'long', year: 'numeric', month: 'long', day: 'numeric' },
  { month: 'short', day: 'numeric', hour: 'numeric', minute: '2-digit' },
  { year: 'numeric', month: 'long' },
  { weekday: 'short' },
  { month: 'long' },
  { dateStyle: 'medium', timeStyle: 'short' },
  { dateStyle: 'short' },
  { dateStyle: 'full' },
];
for (const locale of ['en-US', 'en-GB', 'en-CA', 'zh-CN', 'ja', 'sv-SE', 'de-DE']) {
  console.log(styles.map((style) => date.toLocaleString(locale, { ...style, timeZone: 'Asia/Shanghai' })).join(' | '));
  console.log(
    date.toLocaleDateString(locale),
    date.toLocaleTimeString(locale),
    date.toLocaleTimeString(locale, { timeZone: 'UTC', timeZoneName: 'short' }),
  );
  console.log(
    [undefined, { style: 'percent' }, { style: 'currency', currency: 'USD' }, { style: 'currency', currency: 'CNY' }]
      .map((style) => (-12345.678).toLocaleString(locale, style))
      .join(' | '),
  );
}
console.log(
  new Intl.DateTimeFormat('en-US', {
    ...two,
    hour: '2-digit',
    minute: '2-digit',
    hour12: false,
    timeZone: 'America/Los_Angeles',
    timeZoneName: 'short',
  })
    .formatToParts(date.getTime() + 36e5)
    .map(Object.values)
    .join('|'),
);
for (const style of [
  undefined,
  { maximumFractionDigits: 0 },
  { minimumFractionDigits: 2, maximumFractionDigits: 2 },
  { maximumSignificantDigits: 2 },
  { notation: 'compact' },
  { signDisplay: 'exceptZero', useGrouping: false },
]) {
  console.log(
    [0, -0.0001, 0.05, 1.005, 2.5, 999.9996, 1234, 999999, 1e21, 12345678901234567890n, NaN]
      .map(new Intl.NumberFormat('en', style).format)
      .join(' '),
  );
}
console.log((123456789).toLocaleString('zh-CN', { notation: 'compact' }), [1234, date].toLocaleString());
const words = ['b', 'A', 'a', 'B', 'é', 'f', '_x', 'a10', 'a2', 'a-b', '中', '啊', '波'];
for (const args of [[], ['zh-CN'], [undefined, { numeric: true, sensitivity: 'base' }]])
  console.log(words.toSorted((a, b) => a.localeCompare(b, ...args)).join(' '));
console.log(
  [...new Intl.Segmenter().segment('a👨‍👩‍👧é')].length,
  new Intl.ListFormat('en').format(['a', 'b', 'c']),
  new Intl.RelativeTimeFormat('en').format(-2, 'day'),
);
