import java.io.DataInput;
import java.io.DataOutput;
import java.io.IOException;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.IntWritable;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.io.Writable;
import org.apache.hadoop.io.WritableUtils;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.mapreduce.Mapper;
import org.apache.hadoop.mapreduce.Partitioner;
import org.apache.hadoop.mapreduce.Reducer;
import org.apache.hadoop.mapreduce.lib.input.FileInputFormat;
import org.apache.hadoop.mapreduce.lib.map.TokenCounterMapper;
import org.apache.hadoop.mapreduce.lib.output.FileOutputFormat;
import org.apache.hadoop.mapreduce.lib.reduce.IntSumReducer;

/** Three workloads on Hadoop's local runner, on all cores: WORKLOAD INPUT OUTPUT SCRATCH. */
public final class HadoopJobs {
  public static void main(String[] args) throws Exception {
    int cores = Runtime.getRuntime().availableProcessors();
    Configuration settings = new Configuration();
    settings.set("hadoop.tmp.dir", args[3]);
    settings.set("mapreduce.jobtracker.staging.root.dir", args[3] + "/staging");
    settings.setInt("mapreduce.local.map.tasks.maximum", cores);
    settings.setInt("mapreduce.local.reduce.tasks.maximum", cores);
    // By default the client looks for the job's end only every five seconds.
    settings.setInt("mapreduce.client.completion.pollinterval", 20);

    Job job = Job.getInstance(settings);
    switch (args[0]) {
      case "phone-split" -> define(job, Calls.class, Text.class, Network.class, 5, FirstCalls.class);
      case "phone-traffic" -> {
        define(job, Usage.class, Traffic.class, Network.class, 5, TrafficSums.class);
        job.setCombinerClass(TrafficSums.class);
      }
      case "word-parity" -> {
        define(job, TokenCounterMapper.class, IntWritable.class, Parity.class, 2, IntSumReducer.class);
        job.setCombinerClass(IntSumReducer.class);
      }
      default -> throw new IllegalArgumentException("there is no workload " + args[0]);
    }
    FileInputFormat.addInputPath(job, new Path(args[1]));
    FileOutputFormat.setOutputPath(job, new Path(args[2]));
    System.exit(job.waitForCompletion(false) ? 0 : 1);
  }

  @SuppressWarnings("rawtypes")
  private static void define(
      Job job,
      Class<? extends Mapper> mapper,
      Class<?> value,
      Class<? extends Partitioner> partitioner,
      int reducers,
      Class<? extends Reducer> reducer) {
    job.setMapperClass(mapper);
    job.setMapOutputKeyClass(Text.class);
    job.setMapOutputValueClass(value);
    job.setPartitionerClass(partitioner);
    job.setNumReduceTasks(reducers);
    job.setReducerClass(reducer);
  }

  /** Walks a line's blank-separated fields without making strings. */
  static final class Fields {
    private final Text line;
    private int start;
    private int end;

    Fields(Text line) {
      this.line = line;
    }

    Fields next() {
      byte[] bytes = line.getBytes();
      for (start = end; start < line.getLength() && bytes[start] <= ' '; start++) {}
      for (end = start; end < line.getLength() && bytes[end] > ' '; end++) {}
      return this;
    }

    Text into(Text text) {
      text.set(line.getBytes(), start, end - start);
      return text;
    }

    long number() {
      long number = 0;
      for (int i = start; i < end; i++) {
        number = 10 * number + line.getBytes()[i] - '0';
      }
      return number;
    }
  }

  static final class Traffic implements Writable {
    long up;
    long down;

    @Override
    public void write(DataOutput to) throws IOException {
      WritableUtils.writeVLong(to, up);
      WritableUtils.writeVLong(to, down);
    }

    @Override
    public void readFields(DataInput from) throws IOException {
      up = WritableUtils.readVLong(from);
      down = WritableUtils.readVLong(from);
    }

    @Override
    public String toString() {
      return up + "\t" + down + "\t" + (up + down);
    }
  }

  static final class Calls extends Mapper<Object, Text, Text, Text> {
    private final Text phone = new Text();

    @Override
    protected void map(Object at, Text call, Context context) throws IOException, InterruptedException {
      context.write(new Fields(call).next().into(phone), call);
    }
  }

  static final class Usage extends Mapper<Object, Text, Text, Traffic> {
    private final Text phone = new Text();
    private final Traffic traffic = new Traffic();

    @Override
    protected void map(Object at, Text call, Context context) throws IOException, InterruptedException {
      Fields fields = new Fields(call);
      fields.next().into(phone);
      traffic.up = fields.next().next().number();
      traffic.down = fields.next().number();
      context.write(phone, traffic);
    }
  }

  /** 136 to 139 go to partitions 0 to 3, and the rest to 4. */
  static final class Network extends Partitioner<Text, Object> {
    @Override
    public int getPartition(Text phone, Object value, int reducers) {
      byte[] digits = phone.getBytes();
      return digits[0] == '1' && digits[1] == '3' && digits[2] >= '6' ? digits[2] - '6' : 4;
    }
  }

  static final class Parity extends Partitioner<Text, Object> {
    @Override
    public int getPartition(Text word, Object count, int reducers) {
      return word.charAt(0) % 2;
    }
  }

  static final class FirstCalls extends Reducer<Text, Text, Long, Text> {
    private long rows;

    @Override
    protected void reduce(Text phone, Iterable<Text> calls, Context context)
        throws IOException, InterruptedException {
      context.write(++rows, calls.iterator().next());
    }
  }

  static final class TrafficSums extends Reducer<Text, Traffic, Text, Traffic> {
    @Override
    protected void reduce(Text phone, Iterable<Traffic> calls, Context context)
        throws IOException, InterruptedException {
      Traffic sum = new Traffic();
      for (Traffic call : calls) {
        sum.up += call.up;
        sum.down += call.down;
      }
      context.write(phone, sum);
    }
  }
}
