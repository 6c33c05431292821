import java.util.Properties;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StoreQueryParameters;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.kstream.Consumed;
import org.apache.kafka.streams.kstream.Materialized;
import org.apache.kafka.streams.state.QueryableStoreTypes;

/**
 * Counts a topic's records by key. Arguments: the topic, how many records it has, then settings as NAME=VALUE.
 * Prints the seconds from the first record to the last, which leaves out its start and its last commit, then each count.
 */
public class StreamsCount {
  public static void main(String[] args) throws Exception {
    long records = Long.parseLong(args[1]);
    Properties settings = new Properties();
    for (int at = 2; at < args.length; at++) settings.put(args[at].split("=")[0], args[at].split("=", 2)[1]);

    AtomicLong seen = new AtomicLong(), startedAt = new AtomicLong();
    CountDownLatch done = new CountDownLatch(1);
    StreamsBuilder builder = new StreamsBuilder();
    builder.stream(args[0], Consumed.with(Serdes.String(), Serdes.ByteArray()))
        .peek((key, value) -> {
          long count = seen.incrementAndGet();
          if (count == 1) startedAt.set(System.nanoTime());
          if (count == records) done.countDown();
        })
        .groupByKey()
        .count(Materialized.as("counts"));

    try (KafkaStreams streams = new KafkaStreams(builder.build(), settings)) {
      streams.start();
      done.await();
      StringBuilder report = new StringBuilder().append((System.nanoTime() - startedAt.get()) / 1e9);
      // The last record has been seen, and may not be in the store yet.
      Thread.sleep(1500);
      var query = StoreQueryParameters.fromNameAndType("counts", QueryableStoreTypes.<String, Long>keyValueStore());
      try (var counts = streams.store(query).all()) {
        counts.forEachRemaining(count -> report.append('\n').append(count.key).append('\t').append(count.value));
      }
      System.out.println(report);
    }
  }
}
