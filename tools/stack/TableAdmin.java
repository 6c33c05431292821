import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import org.apache.hadoop.hbase.DoNotRetryIOException;
import org.apache.hadoop.hbase.HBaseConfiguration;
import org.apache.hadoop.hbase.RegionMetrics;
import org.apache.hadoop.hbase.ServerName;
import org.apache.hadoop.hbase.TableName;
import org.apache.hadoop.hbase.client.Admin;
import org.apache.hadoop.hbase.client.Connection;
import org.apache.hadoop.hbase.client.ConnectionFactory;
import org.apache.hadoop.hbase.client.RegionInfo;
import org.apache.hadoop.hbase.client.Scan;
import org.apache.hadoop.hbase.filter.FirstKeyOnlyFilter;

/** Run by hbase-admin.ts with two arguments, an action and a table. Exits once the action has taken effect. */
public class TableAdmin {
  /** How long HBase may take over a split or a compaction before this program fails. */
  static final long WAIT_MS = 60_000;
  static final long POLL_MS = 200;

  public static void main(String[] args) throws Exception {
    var table = TableName.valueOf(args[1]);
    try (var connection = ConnectionFactory.createConnection(HBaseConfiguration.create());
        var admin = connection.getAdmin()) {
      if (!admin.tableExists(table)) throw new IllegalArgumentException("There is no table " + table);
      switch (args[0]) {
        case "disable" -> { if (!admin.isTableDisabled(table)) admin.disableTable(table); }
        case "enable" -> { if (!admin.isTableEnabled(table)) admin.enableTable(table); }
        case "flush" -> admin.flush(table);
        case "major-compact" -> majorCompact(admin, table);
        case "split" -> split(connection, admin, table);
        default -> throw new IllegalArgumentException("Unknown action " + args[0]);
      }
    }
  }

  static void majorCompact(Admin admin, TableName table) throws Exception {
    admin.flush(table);
    long requestedAtMs = System.currentTimeMillis();
    admin.majorCompact(table);
    // The compaction state cannot tell queued from finished. The age of the files can.
    await("the compaction", () -> onlineRegions(admin, table).stream().allMatch(
        region -> region.getStoreFileCount() == 0 || region.getLastMajorCompactionTimestamp() >= requestedAtMs));
  }

  static void split(Connection connection, Admin admin, TableName table) throws Exception {
    int regionsBefore = admin.getRegions(table).size();
    byte[] row = middleRow(connection, table, admin.getRegions(table));
    await("a region that can split", () -> {
      try {
        admin.split(table, row);
        return true;
      } catch (DoNotRetryIOException refusal) {
        // A region that came from a split refuses another until it has rewritten its parent's files.
        System.err.println(refusal.getMessage().lines().findFirst().orElse(""));
        return false;
      }
    });
    await("the split", () -> onlineRegions(admin, table).size() > regionsBefore);
  }

  /** The middle one of the rows that can start a new region. HBase's own choice needs a table of several blocks. */
  static byte[] middleRow(Connection connection, TableName name, List<RegionInfo> regions) throws Exception {
    var candidates = new ArrayList<byte[]>();
    try (var table = connection.getTable(name)) {
      for (var region : regions) {
        var scan = new Scan().withStartRow(region.getStartKey()).withStopRow(region.getEndKey());
        try (var rows = table.getScanner(scan.setFilter(new FirstKeyOnlyFilter()))) {
          rows.next(); // A split at the first row would leave one side empty.
          for (var row : rows) candidates.add(row.getRow());
        }
      }
    }
    if (candidates.isEmpty()) throw new IllegalStateException("No region has two rows. Write more, then split.");
    return candidates.get(candidates.size() / 2);
  }

  static List<RegionMetrics> onlineRegions(Admin admin, TableName table) throws Exception {
    var regions = new ArrayList<RegionMetrics>();
    for (ServerName server : admin.getRegionServers()) regions.addAll(admin.getRegionMetrics(server, table));
    return regions;
  }

  static void await(String what, Callable<Boolean> done) throws Exception {
    long deadlineMs = System.currentTimeMillis() + WAIT_MS;
    while (!done.call()) {
      if (System.currentTimeMillis() > deadlineMs) {
        throw new IllegalStateException("Waited " + WAIT_MS + " ms for " + what + ". See HBase's server.log.");
      }
      Thread.sleep(POLL_MS);
    }
  }
}
